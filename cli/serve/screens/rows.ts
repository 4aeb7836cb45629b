import { addressedTo, causeText, clip, formatCost, printable, type Run, type RunView } from "#engine";
import { view } from "../../../lib/client/resolve.js";
import type { Store } from "../../../lib/store/store.js";
import { screensOf } from "../../kinds.js";
import { outcomeOf } from "../../render/run.js";
import { label } from "../../render/text.js";
import type { ListScreen, Row } from "./schemas.js";

const MAX_TITLE = 200;
const MAX_OUTCOME = 240;
const MAX_CAUSE = 4000;

export const LIST_FILTERS = {
  active: ["running", "waiting", "paused"],
  completed: ["completed"],
  unfinished: ["failed", "stopped", "limit"],
} as const;

export interface ListFilter {
  show?: keyof typeof LIST_FILTERS;
  kind?: string;
  search?: string;
  limit: number;
}

export function rowOf(run: RunView, stored: Run): Row {
  const { id, kind, status, usage, created_at } = run;
  const [own, { seat }] = [screensOf(run), stored.spec];
  return {
    ...{ id, kind, status, created_at },
    title: label(seat ? `${seat.agent} in round ${seat.round}` : (own.title?.(run) ?? run.title), MAX_TITLE),
    folder: folderOf(run),
    outcome: label(outcomeOf({ ...run, cause: causeOf(stored) })?.slice(2) ?? run.answer ?? "", MAX_OUTCOME),
    size: own.size?.(run) ?? "",
    cost: usage.cost_usd ? formatCost(usage.cost_usd) : "",
  };
}

/** Without the commands to type, where the page has a button that does the same. */
export function causeOf({ why }: Pick<Run, "why">): string {
  const hasButton = why && (why.advice === undefined || why.advice === "hint");
  return printable(clip(causeText(hasButton ? addressedTo(undefined, why) : why), MAX_CAUSE));
}

export function folderOf({ workspace, roots, cwd }: RunView): string {
  return label(workspace?.repository ?? roots[0] ?? cwd, Infinity);
}

export async function rowsOf(store: Store, runs: readonly Run[]): Promise<Row[]> {
  return Promise.all(runs.map(async (run) => rowOf(await view(store, run), run)));
}

/** Only the rows that are shown get a view, which is the costly part. */
export async function listScreen(store: Store, { show, kind, search = "", limit }: ListFilter): Promise<ListScreen> {
  const all = await store.runs.list({ statuses: show && LIST_FILTERS[show], asides: false, beats: kind === "beat" });
  const words = search.toLowerCase().split(/\s+/);
  const matching = all.filter((run) => {
    const texts = [run.id, run.title, run.spec.cwd, run.spec.model, run.answer].join("\n").toLowerCase();
    return (!kind || run.kind === kind) && words.every((word) => texts.includes(word));
  });
  return { rows: await rowsOf(store, matching.slice(0, limit)), total: matching.length };
}
