// What the launcher runs, with the hook's name. It drops the exit status and errors, so no failure reaches the user.
import { createHash } from "node:crypto";
import { json } from "node:stream/consumers";
import { tryLock } from "../../system/lock.js";
import { DecisionLog } from "../decisions/log.js";
import { Graph } from "../graph.js";
import type { HookInput } from "./claude.js";

const MAX_WAIT_MS = 600_000;

/** However many hooks fire in a worktree, one update runs and one waits. The waiting one covers all later changes. */
async function update(graph: Graph): Promise<void> {
  const lock = `${graph.db.path}.${createHash("sha1").update(graph.repository.root).digest("hex").slice(0, 8)}`;
  const leaveQueue = tryLock(`${lock}.waiting`);
  if (!leaveQueue) return;
  const release = tryLock(`${lock}.updating`, MAX_WAIT_MS);
  leaveQueue();
  await new DecisionLog(graph).catchUp();
  await graph.update();
  release?.();
}

async function advise(graph: Graph, event: string, input: HookInput): Promise<void> {
  const { adviceFor } = await import("./claude.js");
  const advice = await adviceFor(graph, event, input, process.argv.includes("--gate"));
  if (advice) console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: event, ...advice } }));
}

const event = process.argv[2] ?? "";
const input = event.startsWith("post-") ? undefined : ((await json(process.stdin)) as HookInput);
// Claude Code's own project folder stays at the first worktree, so the input's is the one to use.
const graph = await Graph.existing(input?.cwd);
if (graph) await (input ? advise(graph, event, input) : update(graph)).finally(() => graph.close());
