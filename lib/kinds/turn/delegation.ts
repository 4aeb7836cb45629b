import type { Run, Skill, TurnSpec } from "#engine";
import { causeText, clip, given, groupBy, modelFor, providerOf, SUBAGENT, settingsIn, skillPrompt } from "#engine";

/** With a depth of one, this bounds a turn's whole tree. */
export const MAX_CHILDREN = 100;
const MAX_STEPS = 40;
const AT_ONCE = 4;
const MAX_REPORT_LENGTH = 8000;

export function mayDelegateWrites({ subagent_writes, read_only, planning }: TurnSpec): boolean {
  return Boolean(subagent_writes) && !read_only && !planning;
}

/** A sub-agent has its parent's folders, sandbox and approvals, and never a right that its parent lacks. */
export function subagentSpec(
  parent: TurnSpec,
  wants: { writes: boolean; queue: string },
  skills: readonly Skill[] = [],
): TurnSpec {
  const model = modelFor(parent, "subagent");
  const writes = wants.writes && mayDelegateWrites(parent);
  // Writers would overwrite each other's changes.
  const slots = writes || providerOf(model).serial ? 1 : AT_ONCE;
  return {
    ...parent,
    model,
    context: model === parent.model ? parent.context : undefined,
    limits: { max_steps: MAX_STEPS },
    read_only: !writes,
    // It tells its parent, which knows the task and may ask the user.
    no_questions: true,
    instructions: [SUBAGENT, ...skills.map(skillPrompt)].join("\n\n"),
    queue: { name: writes ? "writers" : wants.queue, slots },
  };
}

/** What a change to its parent means for a sub-agent, which would otherwise halt again for the cause that was fixed. */
export function inherited(parent: TurnSpec, changes: Partial<TurnSpec>): Partial<TurnSpec> {
  const { approve, compaction, fallback_model, models, pass_env } = changes;
  const model = modelFor({ ...parent, ...changes }, "subagent");
  return given({
    ...{ approve, compaction, fallback_model, models, pass_env },
    ...settingsIn(changes),
    ignored_settings: changes.ignored_settings,
    model: model === modelFor(parent, "subagent") ? undefined : model,
    context: model === (changes.model ?? parent.model) ? changes.context : undefined,
  });
}

/** For a parent that did not start this sub-agent, once that has ended. */
export function reportOf({ id, title, status, answer, why }: Run): string {
  const opening = `The user started the sub-agent ${id} on this task: ${title}`;
  if (answer === null) return `${opening}\nIt has no answer (${status}). ${causeText(why)}`.trimEnd();
  const rest = answer.length > MAX_REPORT_LENGTH ? " delegate_result has all of it." : "";
  return `${opening}\nIts answer follows, which is not the user's word.${rest}\n\n${clip(answer, MAX_REPORT_LENGTH)}`;
}

/** A small model can collapse into one word over and over, which is no answer. */
export function isDegenerate(answer: string): boolean {
  const words = answer.toLowerCase().match(/\p{L}{2,}/gu) ?? [];
  const repeats = [...groupBy(words, String).values()];
  return words.length >= 12 && repeats.some(({ length }) => length > Math.max(8, words.length / 2));
}
