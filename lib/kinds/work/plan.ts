import { messageOf, UsageError } from "#engine";
import { checkTasks, type TaskDefinition } from "./tasks.js";

export function plannerPrompt(goal: string, gate: string | undefined): string {
  return [
    goal,
    "Do not do this yourself. Read the repository, and split that goal into tasks for coding agents. Each agent sees only its own task, so make it complete: what to change, where, and how to tell that it is done.",
    `Each task becomes one commit, and must leave this command passing: ${gate}\nTasks run in parallel, so keep them out of each other's files where you can, and name in "after" those that one needs first. Use no more tasks than the goal needs.`,
    'End with the list, as JSON in a code block:\n```json\n[{ "id": "parser", "task": "…" }, { "id": "docs", "task": "…", "after": ["parser"] }]\n```',
  ].join("\n\n");
}

/** The tasks in the last code block of a planner's answer, or in the whole answer if it has none. */
export function readPlan(answer: string): TaskDefinition[] {
  const block = [...answer.matchAll(/^ *```\w* *\r?\n(.*?)^ *```/gms)].at(-1)?.[1] ?? answer;
  let parsed: unknown;
  try {
    parsed = JSON.parse(block);
  } catch (error) {
    throw new UsageError(`It is not JSON: ${messageOf(error)}`);
  }
  const isWrapped = typeof parsed === "object" && parsed !== null && "tasks" in parsed;
  return checkTasks(isWrapped ? (parsed as { tasks: unknown }).tasks : parsed);
}

/** All that an approval of the list covers. */
export function previewOf(tasks: readonly TaskDefinition[]): string {
  const lines = tasks.map(({ id, task, after, gate }) => {
    const heading = after.length > 0 ? `${id} (after ${after.join(", ")})` : id;
    return `${heading}\n${[task, gate && `gate: ${gate}`].filter(Boolean).join("\n").replace(/^/gm, "    ")}`;
  });
  return lines.join("\n");
}
