// Tells a fix's tests from the rest of it.
import { rmSync } from "node:fs";
import { join, relative } from "node:path";
import { succeeds } from "#engine";
import type { Gate } from "../../lib/kinds/pattern/model.js";
import { LINK } from "../../lib/system/checkpoints/notes.js";
import { decodeName, encodeName, line, nameList, namesIn } from "../../lib/system/git.js";
import type { TaskWorktree } from "../../lib/system/task-worktree.js";
import { baseName, isConfiguration, isTestFile } from "../pattern/gate/layouts.js";
import { isPartlyProtected, withOriginalParts } from "../pattern/gate/manifests.js";
import { protectionOf } from "../pattern/gate/record.js";

/** What tests use, where a project keeps that outside its folders of tests. */
const TEST_SUPPORT = /(^|\/)(fixtures?|test[-_]?(data|fixtures?|helpers?|utils?|support))\//i;

/** How JavaScript, Python, Go, Rust, Java and a shell say that something does not exist. The group is its name. */
const LACKS = [
  /(?:export named|exported member(?: named)?|Named export|Cannot find (?:module|package)|Failed to (?:load url|resolve import)) ['"]?([^'"\s]+)/g,
  /(\w+)\)? is not (?:a function|a constructor|defined)/g,
  /(?:cannot import name|No module named|has no attribute|unexpected keyword argument|NameError: name) '([^']+)'/g,
  /undefined: (?:\w+\.)?(\w+)|has no field or method (\w+)/g,
  /(?:cannot find \w+|unresolved import|no (?:method|variant|function)[a-z ]* named) `(?:\w+::)*(\w+)`/g,
  /symbol: +(?:method|class|variable) (\w+)/g,
  /no such file or directory(?:, \w+|:) '([^']+)'|([^\s:]+): no such file/gi,
];

const EXTENSION = /\.([cm]?[jt]sx?|py|sh|json|ya?ml|toml|txt|csv)$/;

interface Guide {
  gate: Gate;
  /** The folder that the gate runs in. */
  root: string;
  /** The scripts that the gate names, as absolute paths. */
  scripts: string[];
  /** The file that the problem is in, which is what is being fixed whatever its name says. */
  faulty?: string;
}

export interface TestsAlone {
  /** The base, with the changes to its tests and to the settings that say which tests run. */
  tree: string;
  /** The files that have changed tests, and those with changes that the tree lacks. A Rust file can be in both. */
  tests: string[];
  others: string[];
}

export async function testsAlone(
  worktree: TaskWorktree,
  base: string,
  commit: string,
  { gate, root, scripts, faulty }: Guide,
): Promise<TestsAlone> {
  const inRoot = (path: string): string => encodeName(relative(root, path));
  const { isNamed } = protectionOf(gate, scripts.map(inRoot));
  const read = async (blob: string): Promise<string> => String(await worktree.git(["cat-file", "blob", blob]));
  const fields = namesIn(await worktree.git(["diff-tree", "-r", "-z", "--no-renames", base, commit]));
  const [entries, tests, others]: [string[], string[], string[]] = [[], [], []];
  for (let at = 0; at < fields.length; at += 2) {
    const [, mode, was = "", is = "", status] = String(fields[at]).split(" ");
    const name = String(fields[at + 1]);
    const path = decodeName(name);
    const isListed = isTestFile(name) || TEST_SUPPORT.test(name) || isNamed(inRoot(join(worktree.path, path)));
    const isTest = isListed && path !== faulty;
    if (isPartlyProtected(name) && status === "M" && mode !== LINK && (!isTest || isConfiguration(name))) {
      const [before, after] = [await read(was), await read(is)];
      const merged = withOriginalParts(name, after, before);
      const blob = line(
        await worktree.git(["hash-object", "-w", "--no-filters", "--stdin"], { input: Buffer.from(merged) }),
      );
      if (merged !== before) entries.push(`${mode} ${blob}\t${name}`);
      if (merged !== before && !isConfiguration(name)) tests.push(path);
      if (merged !== after) others.push(path);
    } else if (isTest || (isConfiguration(name) && path !== faulty)) {
      // A mode of 0 takes the file out.
      entries.push(`${mode} ${is}\t${name}`);
      if (isTest && status !== "D") tests.push(path);
    } else others.push(path);
  }
  return { tree: await treeWith(worktree, base, entries), tests, others };
}

async function treeWith(worktree: TaskWorktree, base: string, entries: string[]): Promise<string> {
  const index = join(String(worktree.gitDir()), "outlast-tests-index");
  const variables = { GIT_INDEX_FILE: index };
  for (const path of [index, `${index}.lock`]) rmSync(path, { force: true, recursive: true });
  await worktree.git(["read-tree", base], { variables });
  if (entries.length > 0)
    await worktree.git(["update-index", "-z", "--replace", "--index-info"], { variables, input: nameList(entries) });
  return line(await worktree.git(["write-tree"], { variables }));
}

/** What `output` says does not exist, if the fix adds it and the base never mentions it. A test that needs it shows nothing. */
export async function nameThatFixAdds(
  worktree: TaskWorktree,
  { base, tests, fix }: Record<"base" | "tests" | "fix", string>,
  output: string,
): Promise<string | undefined> {
  const lacking = LACKS.flatMap((pattern) => [...output.matchAll(pattern)].map((match) => match[1] ?? match[2] ?? ""));
  if (lacking.length === 0) return undefined;
  const patch = String(await worktree.git(["diff-tree", "-r", "-U0", "--no-renames", tests, fix]));
  // The lines that name the files begin like this too.
  const added = new Set(patch.match(/^\+.*/gm)?.flatMap((text) => text.match(/[\w-]+/g) ?? []));
  for (const word of new Set(lacking.map((name) => baseName(name).replace(EXTENSION, "").replace(/.*\./, "")))) {
    const isMentioned = (): Promise<boolean> =>
      succeeds(worktree.git(["grep", "-q", "-w", "-F", "-e", word, base, "--"]));
    if (added.has(word) && !(await isMentioned())) return word;
  }
}
