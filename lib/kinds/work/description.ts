import { oneLine, plural } from "#engine";
import type { TaskView, WorkSetup } from "./model.js";

/** What a run's branch holds, for its pull request or merge commit. */
export function describeBranch(
  runTitle: string,
  { goal, gate }: WorkSetup,
  tasks: readonly TaskView[],
): { title: string; body: string } {
  const landed = tasks.filter(({ state }) => state === "landed");
  const more = landed.length > 1 ? `, and ${plural(landed.length - 1, "more task")}` : "";
  const title = goal ? oneLine(goal, 100) : oneLine(landed[0]?.title.replace(/\.$/, "") ?? runTitle, 80) + more;
  const rows = tasks.map(({ state, title, commit }) =>
    commit ? `- [x] ${title} (${commit.slice(0, 10)})` : `- [ ] ${title} (${state})`,
  );
  const passed = gate
    ? `Each commit passed this gate:\n\n${gate.replace(/^/gm, "    ")}`
    : "Each commit passed its task's gate.";
  return { title, body: `${rows.join("\n")}\n\n${passed}\n` };
}
