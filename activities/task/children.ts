// How a run makes the tasks under it.
import { join, relative } from "node:path";
import { isWithin, type Run, type TurnSpec } from "#engine";
import type { Gate } from "../../lib/kinds/pattern/model.js";
import { BASE_CHECK, type TaskSetup, type TaskTerms } from "../../lib/kinds/task/model.js";
import type { Child } from "../runtime/children.js";

type Parent = Pick<Run, "spec">;

export function baseCheck(parent: Parent, terms: TaskTerms, own: Pick<TaskSetup, "must_pass"> = {}): Child {
  return {
    ...childOf(parent, terms, BASE_CHECK, { ...own, gate: gateOf(terms) }),
    title: "Check the base",
    events: [{ type: "task_moved", key: "0", changes: { after_setup: "gate" } }],
  };
}

/** A task's own gate runs after the common one. Each has a line to itself, since it may end in a comment. */
export function gateOf({ gate: common, gate_timeout_ms, protect }: TaskTerms, own?: string): Gate | undefined {
  const command = common && own ? `(\n${common}\n) && (\n${own}\n)` : (common ?? own);
  return command === undefined ? undefined : { command, timeout_ms: gate_timeout_ms, protect, repeatable: true };
}

export function childOf(
  parent: Parent,
  terms: TaskTerms,
  name: string,
  own: Pick<TaskSetup, "text" | "background" | "gate" | "finding" | "must_pass">,
): Child {
  const { base, branch, max_attempts, lacks_lfs } = terms;
  const spec = specIn(parent, terms, name);
  const setup: TaskSetup = { ...own, base, branch, max_attempts, lacks_lfs };
  return { name, task: name, spec, assignment: { kind: "task", setup } };
}

/** The parent's spec, moved into the worktree of that name. */
export function specIn({ spec }: Parent, { repository, worktrees, setup }: TaskTerms, name: string): TurnSpec {
  const path = join(worktrees, name);
  const roots = spec.roots.map((root) => (isWithin(repository, root) ? join(path, relative(repository, root)) : root));
  // The parent's limits cover all its tasks together.
  return { ...spec, limits: {}, roots, workspace: { path, repository, setup } };
}
