import { MADE_UP } from "./addresses.js";
import { EFFECTS, type Effect } from "./effects.js";
import { UNCONFINED } from "./sandbox.js";
import { shellWord } from "./shell.js";
import type { TurnSpec } from "./spec.js";
import { escapeRegExp } from "./text.js";

export type Ruling = "allow" | "ask" | "refuse";

/** The tool name in the approval request for a gate that passes only with changed tests. */
export const ACCEPT_TEST_CHANGES = "accept_test_changes";

/** The tool name in the approval request for a planner's list of tasks. */
export const ACCEPT_TASKS = "accept_tasks";

/** `command` is the shell text of a call that has one. */
export function rule(spec: Pick<TurnSpec, "approve" | "allow">, effect: Effect, command?: string): Ruling {
  const { approval } = EFFECTS[effect];
  if (approval === "none" || spec.approve === "none") return "allow";
  if (command !== undefined && isAllowed(command, spec.allow)) return "allow";
  if (spec.approve === "off") return "refuse";
  return spec.approve === "auto" && approval === "mode" ? "allow" : "ask";
}

/** Whether a call reaches beyond the sandbox or changes the goal, so that an earlier "all" does not cover it. */
export function needsOwnAnswer({ tool, preview }: { tool: string; preview: string }): boolean {
  return (
    ["add_root", "allow_host", ACCEPT_TEST_CHANGES, ACCEPT_TASKS].includes(tool) ||
    [UNCONFINED, MADE_UP].some((warning) => preview.startsWith(warning))
  );
}

/** Whether every command in the chain matches a pattern. */
export function isAllowed(command: string, patterns: readonly string[]): boolean {
  const chain = simpleCommands(command);
  return chain?.every((words) => patterns.some((pattern) => matches(words, pattern))) ?? false;
}

/** What the user has allowed for good in one project. */
export interface AlwaysAllowed {
  /** Each allows only itself, in its own folder: `rm -r build` does not allow `rm -r build src`. */
  commands: string[];
  /** As those of `--allow`. */
  patterns: string[];
}

/** A command as it is saved. `folder` is where it runs, from the project's top. */
export function commandFrom(folder: string, command: string): string {
  return folder ? `cd ${shellWord(folder)} && ${command}` : command;
}

/** Whether the chain was saved whole for `folder`, or each of its commands was. */
export function isAlwaysAllowed(command: string, allowed: AlwaysAllowed, folder = ""): boolean {
  const chain = simpleCommands(command);
  if (!chain) return false;
  const { patterns } = allowed;
  const start = commandFrom(folder, "");
  const commands = allowed.commands.flatMap((saved) => (saved.startsWith(start) ? saved.slice(start.length) : []));
  const alone = commands.filter(isPattern).map((saved) => JSON.stringify(simpleCommands(saved)?.[0]));
  return (
    commands.includes(command.trim()) ||
    chain.every((words) => alone.includes(JSON.stringify(words)) || patterns.some((pattern) => matches(words, pattern)))
  );
}

/** The command of a waiting call, if it can be allowed for good: it is confined as asked, and its text says what it runs. */
export function savableCommand(call: {
  tool: string;
  preview: string;
  args: Record<string, unknown>;
}): string | undefined {
  const { command } = call.args;
  const isShell = call.tool === "run_shell" || call.tool === "run_shell_bg";
  return isShell && typeof command === "string" && !needsOwnAnswer(call) && simpleCommands(command)
    ? command.trim()
    : undefined;
}

/** A pattern matches a command that starts with its words; `*` stands for any characters within one word. */
function matches(words: readonly string[], pattern: string): boolean {
  const wanted = simpleCommands(pattern)?.[0]?.map(unquoted);
  if (!wanted) return false;
  if (wanted.length > 1 && wanted.at(-1) === "*") wanted.pop();
  return wanted.every((glob, index) => {
    const pieces = glob.split("*").map(escapeRegExp);
    const word = words[index];
    return word !== undefined && new RegExp(`^${pieces.join(".*")}$`, "s").test(unquoted(word));
  });
}

function unquoted(word: string): string {
  return word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2");
}

export function isPattern(pattern: string): boolean {
  return simpleCommands(pattern)?.length === 1;
}

const WORD = /(?:[\p{L}\p{N}_@%+=:,./*?~^-]|'[^']*'|"[^"$`\\!]*")+/uy;
const HARMLESS_REDIRECT = /(?:2>&1|[12]?> ?\/dev\/null)(?=[ \t\n;|]|&&|$)/y;
const SEPARATOR = /&&|\|\||[;|\n]/y;
const BLANK = /[ \t]+/y;

/**
 * The words of each command in a chain, with their quotes. This accepts a small subset of the shell whose meaning is plain, and gives
 * undefined for the rest: substitutions, variables, escapes, redirections to files, subshells and background jobs.
 */
function simpleCommands(text: string): string[][] | undefined {
  const chain: string[][] = [[]];
  let at = 0;
  const take = (token: RegExp): string | undefined => {
    token.lastIndex = at;
    const found = token.exec(text)?.[0];
    at += found?.length ?? 0;
    return found;
  };
  while (at < text.length) {
    if (take(BLANK) || take(HARMLESS_REDIRECT)) continue;
    if (take(SEPARATOR)) {
      chain.push([]);
      continue;
    }
    const word = take(WORD);
    if (word === undefined) return undefined;
    chain.at(-1)?.push(word);
  }
  const commands = chain.filter((words) => words.length > 0);
  return commands.length > 0 ? commands : undefined;
}
