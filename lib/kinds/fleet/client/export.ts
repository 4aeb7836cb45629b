import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { codeOf, isActive, type RunView } from "#engine";
import type { ExportedFile } from "../../../client/kind.js";
import type { Store } from "../../../store/store.js";
import { FleetLog } from "../log.js";

/** For a fleet that is still running, the events so far, and a result with no outcome. */
export async function* fleetFiles(store: Store, run: RunView): AsyncIterable<ExportedFile> {
  const log = new FleetLog();
  async function* lines(): AsyncIterable<string> {
    for await (const event of store.journal.readTree(run.id))
      yield* log.apply(event).map((one) => `${JSON.stringify(one)}\n`);
    if (!isActive(run)) yield `${JSON.stringify(log.end(run))}\n`;
  }
  yield ["events.jsonl", lines()];
  yield ["result.json", `${JSON.stringify({ id: run.id, ...log.started, ...log.end(run).data }, null, 2)}\n`];
}

/** Makes `parent/YYYYMMDD-HHMMSS-strategy`, in local time, with `-2` and so on after a clash. */
export function newRunFolder(parent: string, { created_at, kind, strategy = kind }: RunView): string {
  const date = new Date(created_at);
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString();
  const name = `${local.slice(0, 19).replace(/[-:]/g, "").replace("T", "-")}-${strategy.replace(/[^\w-]/g, "_")}`;
  mkdirSync(parent, { recursive: true });
  for (let nth = 1; ; nth++) {
    const folder = join(parent, nth === 1 ? name : `${name}-${nth}`);
    try {
      mkdirSync(folder);
      return folder;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  }
}
