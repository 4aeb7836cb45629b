import { formatDuration } from "./duration.js";
import { plural } from "./text.js";
import { formatCost } from "./usage.js";

/** Why a run halted or was asked to stop. Branch on `code`, never on the text. */
export type Cause = CauseDetail & {
  /** The run that the advice names. Without one there is no advice. */
  resume?: string;
  /** By default, to resume that run as it is. */
  advice?: keyof typeof ADVICE;
  /** The child's own cause, or what had blocked a run whose calls were also refused. */
  inner?: Cause;
};

type CauseDetail =
  | { code: "limit"; limit: keyof typeof LIMITS; value: number }
  | { code: "child_paused"; child: string }
  | { code: "user" | "provider" | "refused" | "gave_up" | "goal_missed" | "went_dark" | "other"; message: string }
  | { code: "cost_unknown"; cap: number };

export const LIMITS = {
  max_wall_ms: { flag: "--max-wall", takes: "TIME", format: formatDuration },
  max_tool_calls: { flag: "--max-tool-calls", takes: "N", format: (count: number) => plural(count, "tool call") },
  max_steps: { flag: "--max-steps", takes: "N", format: (count: number) => plural(count, "step") },
  max_tokens: { flag: "--max-tokens", takes: "N", format: (count: number) => plural(count, "token") },
  max_cost_usd: { flag: "--max-cost", takes: "USD", format: formatCost },
};

const resume = (...args: string[]): string => `\`outlast resume ${args.join(" ")}\``;
const hint = (id: string): string =>
  `Give a hint with \`outlast send ${id} TEXT\`, and more attempts with ${resume(id, "--max-iter N")}.`;

const ADVICE = {
  resume: (id) => `Continue with ${resume(id)}.`,
  cap_steps: (id) => `Cap its steps instead with ${resume(id, "--max-cost auto --max-steps N")}.`,
  window: (id) => `Shorten the task, or continue with ${resume(id, "--model NAME")} or \`--context TOKENS\`.`,
  surgical: (id) => `Continue with ${resume(id)}, and with \`--compaction surgical\` to do without one.`,
  relaunch: (id) => `See \`outlast diff ${id}\`. ${resume(id)} starts it again, and tells it what it had done.`,
  auto: (id) => `Continue with ${resume(id, "--approve auto")}, or resume it in a terminal to approve each call.`,
  approve: (id) =>
    `Run ${resume(id)} in a terminal, or with --detach, and then \`outlast wait ${id}\` shows the call to approve.`,
  hint,
  accept: (id) => `To see the changes and accept them, run ${resume(id)} in a terminal. ${hint(id)}`,
  retry: (id) => `Run them again with ${resume(id, "--retry-errored")}.`,
} satisfies Record<string, (id: string) => string>;

/** What happened, and then what to do about it. */
export function causeText(cause: Cause | null | undefined): string {
  if (!cause) return "";
  const statement = statementOf(cause);
  // These end in a quotation, which may have no full stop.
  const isQuoting = cause.advice === "retry" || (cause.advice === "hint" && !statement.endsWith("."));
  const gap = cause.code === "gave_up" || isQuoting ? "\n" : " ";
  return statement + (cause.resume ? gap + adviceOf(cause, cause.resume) : "");
}

/** The cause with its advice addressed to another run, or left out. */
export function addressedTo(run: string | undefined, cause: Cause): Cause {
  return { ...cause, resume: cause.resume && run, inner: cause.inner && addressedTo(run, cause.inner) };
}

/** What happened, for where the advice to resume would not apply. */
export function textWithoutAdvice(cause: Cause | null | undefined): string {
  return causeText(cause && addressedTo(undefined, cause));
}

function statementOf(cause: Cause): string {
  switch (cause.code) {
    case "limit":
      return `Reached the limit of ${LIMITS[cause.limit].format(cause.value)}.`;
    case "cost_unknown":
      return `A reply came with no usage or no price, so the cost is unknown and the cap of ${formatCost(cause.cap)} cannot be kept.`;
    case "child_paused":
      return `${cause.child} is paused. ${causeText(cause.inner)}`;
    default:
      return cause.inner ? `${causeText(cause.inner)}\n${cause.message}` : cause.message;
  }
}

function adviceOf(cause: Cause, id: string): string {
  if (cause.code !== "limit") return ADVICE[cause.advice ?? "resume"](id);
  return `Raise it with ${resume(id, LIMITS[cause.limit].flag, LIMITS[cause.limit].takes)}.`;
}

export function plainCause(message: string, resume?: string, advice?: Cause["advice"]): Cause {
  return { code: "other", message, resume, advice };
}
