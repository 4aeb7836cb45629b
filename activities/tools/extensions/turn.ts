import type { RunEvent } from "../../../lib/engine/events.js";
import { isRoot } from "../../../lib/engine/ids.js";
import { hasEnded, type Run } from "../../../lib/engine/run.js";
import { brokenLine, extensionFiles, loadExtensions } from "../../../lib/extensions/index.js";
import type { Store } from "../../../lib/store/store.js";
import { readEnvironment } from "../../../lib/system/handover.js";
import type { Attempt } from "../../runtime/attempt.js";
import { hookContextOf, hookOwnersOf, runHooks } from "./hooks.js";

/** Journals which extensions the run has, in one write with what their `before_turn` hooks add. */
export async function beforeTurn(attempt: Attempt): Promise<void> {
  const { store, transcripts, run, redact } = attempt;
  if (extensionFiles(store.home).length === 0 || (await store.journal.find(run.id, "extended"))) return;
  const context = hookContextOf(attempt);
  const { loaded, broken } = await loadExtensions(context);
  for (const file of broken) await context.notice(file.path, redact(brokenLine(file)));

  const { task } = await transcripts.of(run.id);
  const said =
    task && isRoot(run.id) && run.steps === 0 ? await runHooks(context, "before_turn", () => [task.text]) : [];
  const messages = said
    .filter((text) => text.trim())
    .map((text): RunEvent => ({ type: "message", from: "outlast", text }));
  await store.journal.transact(async (writer) => {
    const event = { type: "extended", extensions: hookOwnersOf({ loaded, broken }) } as const;
    const written = await writer.append(await writer.runs.get(run.id), event);
    if (written.added.length > 0) await writer.append(written.run, ...messages);
  });
}

/** At most once for each time that a turn ends. */
export async function afterTurn(store: Store, run: Run): Promise<void> {
  if (!isRoot(run.id) || !hasEnded(run) || extensionFiles(store.home).length === 0) return;
  const environment = readEnvironment(store.home, run.id);
  if (!environment) return;
  const { added } = await store.journal.append(run.id, { type: "hooked", key: `after_turn ${run.status_changes}` });
  if (added.length > 0)
    await runHooks(hookContextOf({ store, run, environment }), "after_turn", () => [run.answer ?? "", run.status]);
}
