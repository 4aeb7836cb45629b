// What a model would otherwise spend its first steps on. It follows the task and is not in the system prompt, so that
// runs share a cached prefix.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { oneLine, printable, type Run, ToolError, withTimeout } from "#engine";
import { findCheckoutTop } from "../../lib/system/git.js";
import type { Attempt } from "../runtime/attempt.js";
import { ReadOnlyRepository } from "../tools/git/repository.js";
import { rootsOf } from "./instructions.js";

const GIT_TIMEOUT_MS = 5000;
const MAX_LIST_CHARACTERS = 600;

function dateOf({ created_at }: Run): string {
  return new Date(created_at).toISOString().slice(0, 10);
}

/** A turn that goes on from `earlier` is told only what has changed. `known` are the roots in the system prompt. */
export async function workspaceFacts(
  attempt: Attempt,
  earlier: Run | undefined,
  known: readonly string[],
): Promise<string | undefined> {
  const { run, redact } = attempt;
  const opened = run.spec.roots.filter((root) => !known.includes(root));
  const lines = [
    ...(earlier && dateOf(earlier) === dateOf(run) ? [] : [`Date: ${dateOf(run)}`]),
    ...(opened.length > 0 ? [`Also open: ${opened.map(quoted).join(", ")}`] : []),
    ...(earlier ? [] : [...(await gitFacts(attempt)), `Top level: ${list(topLevel(attempt)) || "empty"}`]),
  ];
  return lines.length > 0 ? redact(`<workspace>\n${lines.join("\n")}\n</workspace>`) : undefined;
}

async function gitFacts(attempt: Attempt): Promise<string[]> {
  const roots = rootsOf(attempt);
  const top = findCheckoutTop(roots.first);
  if (!top) return ["Git: no repository"];
  const signal = withTimeout(attempt.signal, GIT_TIMEOUT_MS);
  try {
    // The top may be above the roots, but the status is limited to the working folder.
    const context = { roots: rootsOf(attempt, top), env: attempt.environment.shell, signal };
    const repository = await ReadOnlyRepository.at(".", context);
    const options = ["--porcelain", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=dirty"];
    const [head = "", ...entries] = (await repository.read(["status", ...options, ...repository.pathspec])).split("\0");
    const changes = entries.filter(Boolean).flatMap((entry) => {
      const path = join(repository.top, entry.slice(3));
      return roots.hides(path) ? [] : `${entry.slice(0, 2).trim()} ${quoted(roots.shown(path))}`;
    });
    const branch = printable(oneLine(head.replace(/^## |\.\.\..*/g, ""), 200)).replaceAll("<", "\\u003c");
    return [`Branch: ${branch}`, `Uncommitted: ${list(changes) || "nothing"}`];
  } catch (error) {
    attempt.signal.throwIfAborted();
    if (error instanceof ToolError) return ["Git: its status could not be read"];
    throw error;
  }
}

/** Dotfiles come last, so that a long list loses them first. */
function topLevel(attempt: Attempt): string[] {
  const roots = rootsOf(attempt);
  const entries = readdirSync(roots.first, { withFileTypes: true });
  const rank = (entry: (typeof entries)[number]): number =>
    entry.name.startsWith(".") ? 2 : Number(!entry.isDirectory());
  return entries
    .filter(({ name }) => name !== ".git" && !roots.hides(join(roots.first, name)))
    .sort((a, b) => rank(a) - rank(b))
    .map((entry) => quoted(entry.name + (entry.isDirectory() ? "/" : "")));
}

/** A name cannot end the list, the line or the block. */
function quoted(name: string): string {
  return /^[\p{L}\p{N}_./@+-]+$/u.test(name) ? name : printable(JSON.stringify(name)).replaceAll("<", "\\u003c");
}

function list(items: readonly string[]): string {
  let length = 0;
  const shown = items.filter((item) => {
    length += item.length + 2;
    return length <= MAX_LIST_CHARACTERS;
  });
  return [...shown, ...(shown.length < items.length ? [`and ${items.length - shown.length} more`] : [])].join(", ");
}
