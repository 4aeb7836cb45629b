import { Flags, type Interfaces } from "@oclif/core";
import { APPROVAL_MODES, COMPACTION_MODES, EFFORTS, PII_MODES, SANDBOX_MODES } from "#engine";
import type { RunOptions } from "../../lib/client/index.js";
import { canPrompt } from "../prompt.js";

export const LIMIT = { helpGroup: "LIMIT" };
/** Repeatable, with one value each time, so that the flag never swallows the task after it. */
export const REPEATED = { multiple: true, multipleNonGreedy: true } as const;

export const detachFlag = Flags.boolean({ description: "Print the run's id and return at once." });

export const themeFlag = Flags.string({
  description: "The colours, in place of OUTLAST_THEME's. The chat's /theme lists them.",
  helpValue: "NAME",
});

export const transcriptFlags = {
  full: Flags.boolean({ description: "Print each tool result as the model read it, and each of a sweep's fleets." }),
  plain: Flags.boolean({
    description: "Print one line for each of a fleet's events, or of a sweep's runs.",
    exclusive: ["full"],
  }),
};

export const limitFlags = {
  "max-steps": Flags.string({ ...LIMIT, description: "The most model calls, or auto for no cap.", helpValue: "N" }),
  "max-tool-calls": Flags.string({ ...LIMIT, description: "The most tool calls, or auto for no cap.", helpValue: "N" }),
  "max-tokens": Flags.string({ ...LIMIT, description: "The most tokens, in and out.", helpValue: "N" }),
  "max-cost": Flags.string({
    ...LIMIT,
    description: "Make no more model calls once this much is spent.",
    helpValue: "USD",
  }),
  "max-wall": Flags.string({
    ...LIMIT,
    description: "The most working time, such as 90s or 2h. Waits and pauses do not count.",
    helpValue: "TIME",
  }),
};

export const attachFlag = Flags.string({
  ...REPEATED,
  description: "Send an image, a PDF or a text file along.",
  helpValue: "PATH",
});

export const modelSettingFlags = {
  effort: Flags.option({
    options: [...EFFORTS, "auto"] as const,
    description: "How hard the model thinks. By default (auto), as its provider chooses.",
  })(),
  temperature: Flags.string({ description: "From 0 to 2, for a model that takes one.", helpValue: "N" }),
  "max-output-tokens": Flags.string({
    description: "The most tokens in one reply, thinking included. By default, all that the model allows.",
    helpValue: "N",
  }),
};

/** What `resume` can change. */
export const changeFlags = {
  ...limitFlags,
  model: Flags.string({ description: "An alias or PROVIDER/ID. See `outlast models`.", helpValue: "NAME" }),
  "fallback-model": Flags.string({ description: "Takes over when the provider stays down.", helpValue: "NAME" }),
  ...modelSettingFlags,
  context: Flags.integer({
    description: "The model's window, where Outlast cannot know it, or to go past a price step.",
    helpValue: "TOKENS",
  }),
  compaction: Flags.option({
    options: COMPACTION_MODES,
    description: "Shorten a long history with a model's summary (default), or by cutting each old message (surgical).",
  })(),
  approve: Flags.option({
    options: APPROVAL_MODES,
    description:
      "ask (default) before each edit and command, allow them (auto), refuse them (off), or ask about nothing (none).",
  })(),
  "subagent-writes": Flags.boolean({ description: "Let sub-agents edit and run commands, behind the same approvals." }),
  "pass-env": Flags.string({
    ...REPEATED,
    delimiter: ",",
    description: "A credential that commands are given, such as GITHUB_TOKEN. Its value is masked in results.",
    helpValue: "NAME",
  }),
};

export const runFlags = {
  ...changeFlags,
  resume: Flags.string({ description: "Continue this run's conversation.", helpValue: "RUN" }),
  harness: Flags.string({
    description: "Run on another maker's agent, such as codex. See `outlast list harnesses`.",
    helpValue: "NAME",
  }),
  attach: attachFlag,
  detach: detachFlag,
  id: Flags.string({
    description: "Name the run. The same name again attaches to it and starts nothing.",
    helpValue: "NAME",
  }),
  root: Flags.string({
    ...REPEATED,
    delimiter: ",",
    description: "The folders that it may read and write. By default, this one.",
    helpValue: "A,B",
  }),
  worktree: Flags.boolean({ description: "Work on a new branch, in a git worktree of its own." }),
  setup: Flags.string({
    description: "Run this in each new worktree, before the agent. By default, the lock files decide. '' runs nothing.",
    helpValue: "CMD",
  }),
  "read-outside": Flags.boolean({ description: "Let it read outside the roots, secrets excepted." }),
  allow: Flags.string({
    ...REPEATED,
    description: "A command that needs no approval, such as 'npm test'.",
    helpValue: "PATTERN",
  }),
  web: Flags.boolean({ allowNo: true, description: "Let it search and read the web (the default)." }),
  vault: Flags.boolean({ allowNo: true, description: "Keep the pages that it reads, and its notes, for later runs." }),
  pii: Flags.option({
    options: PII_MODES,
    description: "Mask the personal data in what leaves the vault (redact), or withhold what holds any (refuse).",
  })(),
  "pii-ner": Flags.boolean({ description: "Count titled names, such as Dr. Menon, as personal data." }),
  kernel: Flags.string({ description: "Let it work in this live Python kernel, unconfined.", helpValue: "NAME" }),
  spec: Flags.boolean({ allowNo: true, description: "Let it load API specifications and call their operations." }),
  sandbox: Flags.option({
    options: SANDBOX_MODES,
    description:
      "Confine commands where that works (auto, the default), always (os), in containers (docker) or never (process).",
  })(),
  "allow-host": Flags.string({
    ...REPEATED,
    delimiter: ",",
    description:
      "A host that confined commands may reach, and any of whose pages may be read, even at a private address.",
    helpValue: "HOST",
  }),
  questions: Flags.boolean({
    allowNo: true,
    description: "Let it ask you a question and wait (the default, unless it is attached with no terminal).",
  }),
  notify: Flags.string({
    description: "Run this when the run waits, pauses or ends, with its JSON on stdin.",
    helpValue: "CMD",
  }),
};

export const faultFlags = {
  fault: Flags.string({
    ...REPEATED,
    helpGroup: "FAULT",
    description:
      "Inject empty-reply, cut-reply, cut-result, wrong-result, lost-result, tool-error, provider-error, slow or kill, as in lost-result:step=3,tool=run_shell.",
    helpValue: "KIND:KEY=VALUE,…",
  }),
  seed: Flags.integer({
    helpGroup: "FAULT",
    description: "Decides where faults fire. Random by default, and recorded.",
    helpValue: "N",
  }),
};

export function faultOptions({
  fault,
  seed,
}: {
  fault?: string[];
  seed?: number;
}): Pick<RunOptions, "faults" | "seed"> {
  return { faults: fault, seed };
}

/** For a schedule, each of whose beats is a new run. */
export const beatFlags = without(runFlags, "resume", "attach", "detach", "id", "worktree", "setup", "questions");

/** For a server, which starts many runs. */
export const serverFlags = without(beatFlags, "harness");

export function without<All extends object, Name extends keyof All>(flags: All, ...names: Name[]): Omit<All, Name> {
  return Object.fromEntries(Object.entries(flags).filter(([name]) => !names.includes(name as Name))) as Omit<All, Name>;
}

type CamelCase<Name> = Name extends `${infer Head}-${infer Tail}` ? `${Head}${Capitalize<CamelCase<Tail>>}` : Name;

/** The values of the flags in `table`, named as the client's options are: `--max-cost` is `maxCost`. */
export function asOptions<Name extends string, Values extends Partial<Record<Name, unknown>>>(
  table: Record<Name, unknown>,
  flags: Values,
): { [Flag in Name as CamelCase<Flag>]: Values[Flag] } {
  const camelCase = (name: string): string => name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
  return Object.fromEntries(Object.keys(table).map((name) => [camelCase(name), flags[name as Name]])) as never;
}

/** For a command that follows its run unless it is detached. With no terminal, nobody is there to answer. */
export function followedRunOptions(flags: Partial<Interfaces.InferredFlags<typeof runFlags>>): RunOptions {
  return { ...runOptions(flags), questions: flags.questions ?? (flags.detach || canPrompt() ? undefined : false) };
}

export function runOptions(flags: Partial<Interfaces.InferredFlags<typeof runFlags>>): RunOptions {
  return { ...asOptions(without(runFlags, "detach", "root"), flags), roots: flags.root };
}
