// Decides what arguments mean that do not begin with a command.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Interfaces } from "@oclif/core";
import { oneLine, UsageError } from "#engine";
import { editDistance } from "../lib/kinds/work/tasks.js";
import { PACKAGE_ROOT } from "../lib/system/installation.js";

const MAX_COMMAND_LENGTH = 40;
/** What follows a command and is no prose: a flag, `last` or a run's id. */
const OPERAND = /^(--?[a-z].*|last|latest|(?=.*\d)[\da-f]{6,10}(\/.*)?)$/;

type Commands = Interfaces.Manifest["commands"];

function commands(): Commands {
  return (JSON.parse(readFileSync(join(PACKAGE_ROOT, "oclif.manifest.json"), "utf8")) as Interfaces.Manifest).commands;
}

/** Whether they are those of `outlast run`, less its name. A task that may be a mistyped command is refused. */
export function isTask(argv: readonly string[]): boolean {
  const at = firstOperand(argv);
  const typed = argv[at]?.trim();
  if (typed === undefined) return false;
  const [first = "", ...rest] = typed.split(/\s+/);
  // A lone word in small letters is a command, or a guess at one such as `status` or `login`.
  if (rest.length === 0 && /^[a-z][a-z\d:_-]*$/.test(first)) return false;
  // `outlast .` and `outlast tasks.yaml` name something, and ask for nothing.
  if (rest.length === 0 && first && (!/\p{L}/u.test(first) || existsSync(first)))
    throw new UsageError(noSuchCommand(typed, ""));
  const prose = rest.findIndex((word) => !OPERAND.test(word));
  const hasOnlyOperands = prose < 0 || rest[0]?.startsWith("--");
  const isPair = prose === 0 && (rest[1] === undefined || OPERAND.test(rest[1]));
  const near = hasOnlyOperands ? nearestCommand([first]) : isPair && nearestPair(first, String(rest[0]));
  if (near) throw new UsageError(noSuchCommand(typed, near));
  return true;
}

/** With `near`, the command that was probably meant. */
export function noSuchCommand(typed: string, near = nearestCommand(typed.split(" "))): string {
  const refusal = `There is no command "${oneLine(typed, 80)}".`;
  if (near) return `${refusal} Did you mean \`outlast ${near}\`? To give it as a task, use \`outlast run\`.`;
  return `${refusal} \`outlast --help\` lists them. A task goes in quotes, as in \`outlast "Fix the tests"\`.`;
}

/** Where the first argument is that is neither a flag nor its value. */
function firstOperand(argv: readonly string[]): number {
  if (!argv[0]?.startsWith("-")) return 0;
  const { run, chat } = commands();
  const valued = Object.values({ ...chat?.flags, ...run?.flags }).flatMap(({ type, name, char }) =>
    type === "option" ? [`--${name}`, `-${char}`] : [],
  );
  let at = 0;
  while (argv[at]?.startsWith("-")) at += valued.includes(String(argv[at])) ? 2 : 1;
  return at;
}

function names(): string[][] {
  return [["help"], ["--version"], ...Object.keys(commands()).map((id) => id.split(":"))];
}

function nearestCommand([first = "", second]: readonly string[]): string | undefined {
  const all = names();
  const pair = second && nearestPair(first, second);
  if (pair) return pair;
  const own = nearest(
    first,
    all.flatMap(([name]) => name ?? []),
  );
  // What follows a topic is wrong, and the topic is not.
  if (own) return own === first && second ? undefined : own;
  const last = nearest(
    first,
    all.flatMap(([, name]) => name ?? []),
  );
  return last && all.findLast(([, name]) => name === last)?.join(" ");
}

/** Of the commands that have two words, such as `service stop`. */
function nearestPair(first: string, second: string): string | undefined {
  const pairs = names().filter(({ length }) => length === 2);
  const topic = nearest(
    first,
    pairs.flatMap(([name]) => name ?? []),
  );
  const name = nearest(
    second,
    pairs.flatMap(([own, name = ""]) => (own === topic ? name : [])),
  );
  return name && `${topic} ${name}`;
}

/** The name that `typed` is, but for its case, the order of its letters or one slip in three letters. */
function nearest(typed: string, candidates: readonly string[]): string | undefined {
  if (typed.length > MAX_COMMAND_LENGTH) return undefined;
  const word = typed.toLowerCase();
  const letters = (text: string): string => [...text].sort().join("");
  const [best] = candidates
    .map((name) => ({
      name,
      slips: Math.min(editDistance(word, name.replace("--", "")), letters(word) === letters(name) ? 0.5 : Infinity),
    }))
    .filter(({ slips }) => slips <= Math.max(1, Math.floor(word.length / 3)))
    .sort((a, b) => a.slips - b.slips);
  return best?.name;
}
