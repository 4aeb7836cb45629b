import { UsageError } from "../../../engine/errors.js";
import { given, spelled } from "../../../engine/options.js";
import type { Run } from "../../../engine/run.js";
import { hashOf } from "../../../store/blobs.js";
import type { Store } from "../../../store/store.js";

/** What an experiment was started with, as hashes, since a value may be long or hold a secret. */
export type Request = Record<string, string>;

const FLAGS: Record<string, string> = { faults: "fault", options: "option" };

export function requestOf(
  subject: string | Uint8Array,
  { id: _, notify: __, ...options }: Record<string, unknown>,
): Request {
  const isChosen = (value: unknown): boolean => typeof value !== "object" || Object.keys(value ?? {}).length > 0;
  const chosen = Object.entries(given(options)).filter(([, value]) => isChosen(value));
  const flags = chosen.map(([name, value]) => [
    `--${FLAGS[name] ?? spelled(name, "-")}`,
    hashOf(JSON.stringify([value].flat())),
  ]);
  return { "what it is asked": hashOf(subject), ...Object.fromEntries(flags) };
}

/** The run with this id, if there is one. Its results must not pass for those of another experiment. */
export async function sameRun(
  store: Store,
  id: string | undefined,
  kind: "fleet" | "sweep",
  request: Request,
): Promise<Run | undefined> {
  const run = id === undefined ? undefined : await store.runs.find(id);
  if (!run) return undefined;
  const instead = `Give another --id, or see that one with \`outlast attach ${run.id}\`.`;
  if (run.kind !== kind) throw new UsageError(`Run ${run.id} exists, and is not a ${kind}. ${instead}`);
  const { request: first = request } = await store.journal.setupOf({ id: run.id, kind });
  // With no option at all, the caller only names the run.
  const compared = Object.keys(request).length > 1 ? { ...first, ...request } : request;
  const differing = Object.keys(compared).filter((name) => first[name] !== request[name]);
  if (differing.length > 0)
    throw new UsageError(`The ${kind} ${run.id} exists, and differs in ${differing.join(", ")}. ${instead}`);
  return run;
}
