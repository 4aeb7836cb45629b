import { existsSync, readdirSync, statSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Journaled, markdownOf, messageOf, OutlastError, UsageError } from "#engine";
import { followUps, unclipped } from "../kinds/turn/queries/trace.js";
import type { Store } from "../store/store.js";
import { readText } from "../system/home.js";
import type { Trajectory } from "./atif/format.js";
import { attachmentPath } from "./attachments.js";
import type { ExportedFile } from "./kind.js";
import { clientOf } from "./kinds.js";
import type { RunTree } from "./tree.js";

type Exporter = (store: Store, tree: RunTree) => AsyncIterable<ExportedFile>;

/** Returns the paths written. It overwrites only an earlier export of the same run. */
export async function exportTree(
  store: Store,
  tree: RunTree,
  folder: string,
  trajectory?: Trajectory,
): Promise<string[]> {
  const written = new Set<string>();
  const exporters = [recordFiles, followUpFiles, clientOf(tree).exportFiles ?? [], attachments].flat();
  if (trajectory)
    exporters.push(async function* () {
      yield ["trajectory.json", `${JSON.stringify(trajectory, null, 2)}\n`];
    });
  try {
    requireFree(folder, tree.id);
    for (const exporter of exporters) {
      for await (const [name, content] of exporter(store, tree)) {
        const path = join(folder, name);
        await mkdir(dirname(path), { recursive: true });
        await writeFile(path, content);
        written.add(path);
      }
    }
  } catch (error) {
    throw error instanceof OutlastError
      ? error
      : new OutlastError(`The export to ${folder} failed: ${messageOf(error)}.`);
  }
  return [...written];
}

function requireFree(folder: string, id: string): void {
  if (!existsSync(folder)) return;
  if (!statSync(folder).isDirectory()) throw new UsageError(`${folder} is not a folder.`);
  const isEarlierExport = readText(join(folder, "run.json"))?.includes(`\n  "id": ${JSON.stringify(id)},`);
  if (readdirSync(folder).length > 0 && !isEarlierExport)
    throw new UsageError(`${folder} holds other files. Give a new or empty folder.`);
}

async function* recordFiles(store: Store, tree: RunTree): ReturnType<Exporter> {
  async function* each(format: (event: Journaled) => string): AsyncIterable<string> {
    for await (const event of eventsOf(store, tree)) yield format(await unclipped(store, event));
  }
  yield ["run.json", `${JSON.stringify(tree, null, 2)}\n`];
  yield [clientOf(tree).exportFiles ? "journal.jsonl" : "events.jsonl", each((event) => `${JSON.stringify(event)}\n`)];
  yield ["transcript.md", each(markdownOf)];
}

/** The follow-up conversation, if there is one: a row for each question, and the events behind them. */
async function* followUpFiles(store: Store, run: RunTree): ReturnType<Exporter> {
  const turns = await followUps(store, run.id);
  async function* rows(): AsyncIterable<string> {
    for (const { id, created_at, spec, status, answer, total } of turns) {
      const question = (await store.journal.all(id, "message"))[0]?.text;
      const asked = { t: created_at / 1000, agent: spec.about?.agent ?? spec.model, question };
      yield `${JSON.stringify({ ...asked, answer, cost_usd: total.cost_usd, id, model: spec.model, status })}\n`;
    }
  }
  async function* events(): AsyncIterable<string> {
    for (const { id } of turns) for await (const event of store.journal.read(id)) yield `${JSON.stringify(event)}\n`;
  }
  if (turns.length === 0) return;
  yield ["followups.jsonl", rows()];
  yield ["followup_events.jsonl", events()];
}

async function* attachments(store: Store, tree: RunTree): ReturnType<Exporter> {
  for await (const event of eventsOf(store, tree)) {
    for (const attachment of (event.type === "message" && event.attachments) || [])
      yield [attachmentPath(attachment), await store.blobs.get(attachment.blob)];
  }
}

/** The events of the earlier turns and then of the run. Each turn's are followed by its descendants'. */
async function* eventsOf(store: Store, { id }: RunTree): AsyncGenerator<Journaled> {
  let children: string[] = [];
  for await (const event of store.journal.history({ run: id })) {
    if (event.type === "started") {
      for (const child of children) yield* eventsUnder(store, child);
      children = [];
    }
    if (event.type === "spawned") children.push(...event.children);
    yield event;
  }
  for (const child of children) yield* eventsUnder(store, child);
}

async function* eventsUnder({ runs, journal }: Store, top: string): AsyncGenerator<Journaled> {
  for (const { id } of [{ id: top }, ...(await runs.below(top))]) yield* journal.read(id);
}
