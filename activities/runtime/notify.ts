import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { causeText, isRoot, oneLine, openQuestion, printable, type Run, rootOf } from "#engine";
import { viewWithWholePreviews } from "../../lib/store/previews.js";
import type { Store } from "../../lib/store/store.js";
import { readEnvironment } from "../../lib/system/handover.js";
import { linkToRun } from "../../lib/system/server-files.js";

const TIMEOUT_MS = 60_000;
const MAX_VARIABLE_LENGTH = 4000;

/** What a kind adds to a notification. */
export interface Notification {
  /** For stdin: text, or an object to give as JSON. By default, the run's. */
  input?: string | object;
  /** What a scan is of. The run's JSON has it too. */
  subject?: { repository: string; commit: string | null };
}

/** Runs `--notify` once for each change of status. The run, or its note, reaches it as data and never as part of the command. */
export async function notify(store: Store, run: Run, { input, subject }: Notification = {}): Promise<void> {
  // Of a child, the user needs to hear only that it waits for them, or that a task cannot go on.
  const isTask = run.id === `${rootOf(run.id)}/${run.spec.task}`;
  const isStuck = run.status === "failed" || (run.status === "paused" && run.why?.code !== "user");
  if (!run.spec.notify || !(isRoot(run.id) || run.status === "waiting" || (isTask && isStuck))) return;
  const data = input ?? { ...(await viewWithWholePreviews(store, run, [])), ...subject };
  const { added } = await store.journal.append(run.id, { type: "notified", change: run.status_changes });
  if (added.length === 0) return;

  const link = linkToRun(store.home, run.id);
  const env = {
    ...readEnvironment(store.home, run.id)?.shell,
    OUTLAST_RUN: run.id,
    OUTLAST_LINK: link ?? "",
    OUTLAST_TASK: run.spec.task ?? "",
    OUTLAST_REPOSITORY: subject?.repository ?? "",
    OUTLAST_COMMIT: subject?.commit ?? "",
    OUTLAST_STATUS: run.status,
    // A variable cannot hold a NUL, and a model wrote some of these.
    OUTLAST_CAUSE: oneLine(printable(causeText(run.why)), MAX_VARIABLE_LENGTH),
    OUTLAST_QUESTION: oneLine(printable(openQuestion(run)?.question ?? ""), MAX_VARIABLE_LENGTH),
  };
  // The notification may be that this folder is gone.
  const cwd = existsSync(run.spec.cwd) ? run.spec.cwd : store.home.state;
  const options = { shell: true, cwd, env, timeout: TIMEOUT_MS };
  const child = spawn(run.spec.notify, { ...options, stdio: ["pipe", "ignore", "ignore"] });
  const warn = (problem: string): void => {
    const text = `The --notify command ${problem}.`;
    store.journal.append(run.id, { type: "notice", topic: "notify", text }).catch(() => undefined);
  };
  child.on("error", (error) => warn(`could not start: ${error.message}`));
  child.on("exit", (code, signal) => code !== 0 && warn(`ended with ${signal ?? `status ${code}`}`));
  const text = typeof data === "string" ? data : JSON.stringify({ ...data, link });
  // A command need not read its input.
  child.stdin.on("error", () => undefined).end(`${text}\n`);
}
