// When the model is given a repository's instructions: those down to each root at the start, and a folder's own when
// it first works there.
import { relative, resolve } from "node:path";
import type { Briefing, CallPart, Instructions, Transcript } from "#engine";
import { callsOf, codeOf, instructionsMessage, isWithin, ToolError } from "#engine";
import { foldersBetween, foldersFromTop, gitSync } from "../../lib/system/git.js";
import type { Attempt } from "../runtime/attempt.js";
import { hasInstructions, instructionsLimit, readInstructions } from "../tools/files/instructions.js";
import { Roots } from "../tools/files/roots.js";

/** Other people's code, whose instructions are not the project's. */
const FOREIGN = /(^|\/)(node_modules|site-packages|vendor|third[_-]party|\.git)(\/|$)/;
const CHANGE_FOLDER = /(?:^|[\s;&|(])cd +["']?([^\s;&|)"']+)/g;

/** The run's file policy, with these folders open as well. */
export function rootsOf({ run, store, environment }: Attempt, ...more: string[]): Roots {
  return new Roots({ ...run.spec, roots: [...run.spec.roots, ...more] }, store.home, environment.shell.HOME);
}

async function read(attempt: Attempt, folders: string[], limit: number, given?: string[]): Promise<Instructions[]> {
  const policy = { roots: rootsOf(attempt), widen: (folder: string) => rootsOf(attempt, folder) };
  const { instructions, warnings } = readInstructions(folders, { ...policy, limit, given });
  for (const warning of warnings) await attempt.notice(warning, warning);
  return instructions;
}

export function startingInstructions(attempt: Attempt, roots: string[], window: number): Promise<Instructions[]> {
  return read(attempt, roots.flatMap(foldersFromTop), instructionsLimit(window));
}

/** Journals the instructions of the folders that the last reply touched, unless the model still has them. Says whether it found any. */
export async function giveNestedInstructions(
  attempt: Attempt,
  { last, messages }: Transcript,
  { instructed }: Briefing,
  window: number,
): Promise<boolean> {
  const { store, run, redact } = attempt;
  // The run has a system prompt of its own, or one from a release that gave no nested instructions.
  if (!instructed || !last) return false;
  const touched = new Set(callsOf(last.parts).flatMap((call) => foldersTouched(attempt, call)));
  const folders = [...touched].filter((folder) => folder !== run.spec.roots[0] && hasInstructions(folder));
  if (folders.length === 0) return false;

  const given = [
    ...instructed,
    ...messages.flatMap((message) => (message.role === "user" && message.instructed) || []),
  ];
  // They come after the check for compaction, so they must fit in the room that is kept for the reply.
  const limit = Math.min(32_000, instructionsLimit(window) / 2);
  const found = await read(
    attempt,
    folders.filter((folder) => !isIgnored(attempt, folder)),
    limit,
    given,
  );
  if (found.length === 0) return false;
  const key = `${run.steps}.${run.compactions}`;
  const event = { key, paths: found.map(({ real }) => real), text: redact(instructionsMessage(found)) };
  await store.journal.decide(run.id, (now) =>
    now.steps === run.steps && now.compactions === run.compactions ? [{ type: "instructed", ...event }] : [],
  );
  return true;
}

/** From a root down to each path that the call names. The last may be a file, which holds no instructions. */
function foldersTouched(attempt: Attempt, { args: { path, cwd, command } }: CallPart): string[] {
  const roots = rootsOf(attempt);
  const start = typeof cwd === "string" ? cwd : ".";
  const entered = typeof command === "string" ? [...command.matchAll(CHANGE_FOLDER)] : [];
  const named = [path, cwd, ...entered.map(([, folder = ""]) => resolve(roots.first, start, folder))];
  return named.flatMap((name) => {
    try {
      const real = typeof name === "string" ? roots.readable(name) : "";
      const root = roots.all.find((each) => real && isWithin(each, real));
      return root ? foldersBetween(root, real).filter((folder) => !FOREIGN.test(relative(root, folder))) : [];
    } catch (error) {
      // The call was refused for the same reason.
      if (error instanceof ToolError || codeOf(error)) return [];
      throw error;
    }
  });
}

/** What git ignores was fetched or built. */
function isIgnored({ run, environment }: Attempt, folder: string): boolean {
  const root = run.spec.roots.find((each) => isWithin(each, folder));
  if (!root || root === folder) return false;
  return gitSync(environment.shell, root, ["check-ignore", "--quiet", `./${relative(root, folder)}`]) !== undefined;
}
