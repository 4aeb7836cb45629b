// A command in a run's worktree sees a copy of the repository's refs. Only the run's own branches are written back.
// A task has no branch, since its work lands only through the gate.
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { firstFew, OutlastError } from "#engine";
import { gitSync } from "../../lib/system/git.js";
import { tryLock } from "../../lib/system/lock.js";
import { type RefsState, readRefsState, refsFolder, writeRefsState } from "../../lib/system/private-refs.js";
import type { Mount, PrivateRefs } from "./job.js";

const LOCK_WAIT_MS = 30_000;
const STASH = "refs/stash";
const MAX_REFS_NAMED = 10;
/** The copy does not know of the user's stashes, reflogs and other worktrees, so it must never judge an object unused. */
const KEEP_OBJECTS = "\n[extensions]\n\tpreciousObjects = true\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";

type Refs = Map<string, string>;

/** Puts the copy in place of the repository's git directory. */
export function refMounts({ common, own }: PrivateRefs): Mount[] {
  return [
    { path: common, source: join(refsFolder(own), "copy"), writes: true },
    { path: join(common, "config"), source: join(refsFolder(own), "config") },
    ...["hooks", "info", "shallow"].map((name) => ({ path: join(common, name), source: join(common, name) })),
  ];
}

/** Writes the run's own refs back, and refreshes the rest of the copy. Returns notes for the model. */
export function syncRefs(refs: PrivateRefs): string[] {
  const release = tryLock(join(refsFolder(refs.own), "lock"), LOCK_WAIT_MS);
  if (!release) throw new OutlastError("Another command is still copying git's refs. Try again.");
  try {
    return sync(refs);
  } finally {
    release();
  }
}

function sync(refs: PrivateRefs): string[] {
  const { common, own, branch, fetches } = refs;
  const folder = refsFolder(own);
  const copy = join(folder, "copy");
  const state = readRefsState(own) ?? firstCopy(common, copy);
  const base = new Map(state.base);
  const real = readRefs(common).all;
  real.delete(STASH);
  const { all: mine, loose } = readRefs(copy);

  const head = /^ref: (refs\/heads\/\S+)/.exec(textOf(join(own, "HEAD")))?.[1];
  const made = new Set(state.made);
  if (branch && head && mine.has(head) && !real.has(head) && !base.has(head)) made.add(head);

  const kept: Refs = new Map();
  const undone: string[] = [];
  for (const name of new Set([...base.keys(), ...mine.keys()])) {
    const [was, now, theirs] = [base.get(name), mine.get(name), real.get(name)];
    if (now === was || now === theirs) continue;
    const isRemote = name.startsWith("refs/remotes/");
    const isOwn = (branch && name === `refs/heads/${branch}`) || made.has(name) || (isRemote && fetches);
    if (now && isOwn && moveRef(refs, name, now, was)) real.set(name, now);
    else if (now && !isOwn && was === theirs && (isRemote || was === undefined)) kept.set(name, now);
    else if (!isRemote) undone.push(now ? `${name} (to ${now.slice(0, 12)})` : name);
  }

  const wanted = new Map([...real, ...kept]);
  replace(folder, "copy/packed-refs", [...wanted].map(([name, id]) => `${id} ${name}\n`).join(""));
  for (const [name, id] of loose) if (wanted.get(name) !== id) rmSync(join(copy, name), { force: true });
  replace(folder, "copy/HEAD", readFileSync(join(common, "HEAD"), "utf8"));
  replace(folder, "config", readFileSync(join(common, "config"), "utf8") + KEEP_OBJECTS);
  const next: RefsState = { base: [...real], made: [...made], kept: [...kept.keys()] };
  if (JSON.stringify(next) !== JSON.stringify(state)) writeRefsState(own, next);

  const added = next.kept.filter((name) => /^refs\/(heads|tags)\//.test(name) && !state.kept.includes(name));
  const list = (names: string[]): string => firstFew(names, MAX_REFS_NAMED, ", ");
  const leaveFiles = "Leave your work in the files: Outlast commits it.";
  const afterUndone = branch
    ? `A worktree's commands move only the run's own branches, and only if nobody else has meanwhile. Commit on ${branch}, and leave merging to the user.`
    : `This worktree's commands move none of the user's refs. ${leaveFiles}`;
  const afterAdded = branch
    ? "A new branch reaches the user's repository when you switch to it, and a tag is for the user to make."
    : leaveFiles;
  return [
    undone.length > 0 && `The sandbox undid the change to ${list(undone)}. ${afterUndone}`,
    added.length > 0 && `Only this worktree's commands see ${list(added)}. ${afterAdded}`,
  ].flatMap((note) => note || []);
}

function firstCopy(common: string, copy: string): RefsState {
  mkdirSync(join(copy, "refs"), { recursive: true });
  // For the symbolic ones, such as origin/HEAD.
  if (existsSync(join(common, "refs/remotes")))
    cpSync(join(common, "refs/remotes"), join(copy, "refs/remotes"), {
      recursive: true,
      filter: (path) => !path.endsWith(".lock"),
    });
  return { base: [...readRefs(copy).all], made: [], kept: [] };
}

/** A compare-and-swap. */
function moveRef({ common, PATH }: PrivateRefs, name: string, to: string, from = "0".repeat(to.length)): boolean {
  const repository = ["-c", `safe.directory=${common}`, `--git-dir=${common}`];
  const args = [...repository, "update-ref", "--no-deref", "-m", "outlast: command", "-z", "--stdin"];
  return gitSync({ PATH }, common, args, `update ${name}\0${to}\0${from}\0`) !== undefined;
}

/** Does not use git, which must not run unconfined in a directory that a command has written. Follows no link. */
function readRefs(gitDir: string): { all: Refs; loose: Refs } {
  const loose: Refs = new Map();
  const walk = (name: string): void => {
    const path = join(gitDir, name);
    if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory())
      for (const inner of readdirSync(path)) walk(`${name}/${inner}`);
    const id = /^([0-9a-f]{40}|[0-9a-f]{64})\s*$/.exec(textOf(path))?.[1];
    if (id && !/\s|\.lock$/.test(name)) loose.set(name, id);
  };
  // Loose refs first: git packs a ref before it deletes the file.
  walk("refs");
  const lines = textOf(join(gitDir, "packed-refs")).matchAll(/^([0-9a-f]{40}|[0-9a-f]{64}) (refs\/\S+)$/gm);
  const packed = [...lines].map(([, id, name]): [string, string] => [String(name), String(id)]);
  return { all: new Map([...packed, ...loose]), loose };
}

function textOf(path: string): string {
  return lstatSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8") : "";
}

/** Writes by renaming, which follows no link that a command has left in the file's place. */
function replace(folder: string, name: string, content: string): void {
  const path = join(folder, name);
  if (textOf(path) === content) return;
  if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) rmSync(path, { recursive: true });
  writeFileSync(join(folder, "staged"), content, { flush: true });
  renameSync(join(folder, "staged"), path);
}
