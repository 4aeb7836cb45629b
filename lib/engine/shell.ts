import type { Variables } from "./models.js";

/** An editor accepts the text as it stands, a pager prints it, and a prompt for a password fails at once. */
const NO_PROMPTS = {
  ...Object.fromEntries(["EDITOR", "VISUAL", "GIT_EDITOR", "HGEDITOR", "JJ_EDITOR"].map((name) => [name, "true"])),
  ...Object.fromEntries(["PAGER", "GIT_PAGER", "MANPAGER"].map((name) => [name, "cat"])),
  GIT_TERMINAL_PROMPT: "0",
  // Empty, it also turns off `core.askPass` and git's use of SSH_ASKPASS.
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
};
/** Each would outrank one of those, or name the user's terminal. */
const PROMPTING = ["GIT_SEQUENCE_EDITOR", "GH_EDITOR", "KUBE_EDITOR", "SVN_EDITOR", "GPG_TTY"];

/** As `git -c` passes it on, so it outranks the user's files, and yields to an editor that the command itself names. */
const SEQUENCE_EDITOR = `'sequence.editor=sh -c "\${GIT_EDITOR:-true} \\"\\$@\\"" sh'`;

/** `env` for a command that nobody sits at. */
export function withoutPrompts(env: Variables): Variables {
  return {
    ...Object.fromEntries(Object.entries(env).filter(([name]) => !PROMPTING.includes(name))),
    ...NO_PROMPTS,
    GIT_CONFIG_PARAMETERS: `${env.GIT_CONFIG_PARAMETERS ?? ""} ${SEQUENCE_EDITOR}`.trim(),
  };
}

/** `text` as one word of a POSIX shell's command. It holds no escape, so `--allow` patterns can still be matched against it. */
export function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`;
}

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: these are what is removed
const TO_FIRST_COLUMN = /\x1b\[[01]?G/g;
const ESCAPE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])?/g;
const OVERSTRUCK = /[^\n\x08]\x08/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: as above

/** A command's output without colours or other escape codes, and with only the last state of a line that was redrawn. */
export function plainOutput(output: string): string {
  const lines = output.replace(TO_FIRST_COLUMN, "\r").replace(ESCAPE, "").replace(OVERSTRUCK, "").split("\n");
  return lines
    .map((line) => line.split("\r").findLast((state) => state.trim()) ?? line.replaceAll("\r", ""))
    .join("\n");
}
