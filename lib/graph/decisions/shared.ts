// Decisions that are shared through git. Each decision and each amendment is a file of its own, which Outlast never
// rewrites, so two people's work cannot conflict. They are read where they lie, so git decides which branches have them.
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { codeOf, messageOf } from "#engine";
import { decodeName, namesIn } from "../../system/git.js";
import type { Repository } from "../store/repository.js";
import type { Decision, DecisionLink } from "./decision.js";

export const SHARED_FOLDER = ".outlast/decisions";
const MAX_BYTES = 1_000_000;
const YAML = /^[^.].*\.ya?ml$/is;

export interface StoredDecision extends Decision {
  /** When its status was last amended. */
  status_at?: string;
  /** The amendments of this clone's copy since it was last shared. */
  unshared?: Amendment[];
}

export interface Amendment {
  timestamp: string;
  status?: Decision["status"];
  links: DecisionLink[];
}

export interface SharedFile {
  /** From the repository's root. */
  path: string;
  /** Absent for a link, a folder, or what is too large. */
  bytes?: Buffer;
}

export interface SharedDecisions {
  decisions: Map<string, StoredDecision>;
  /** Why each bad file was not read. */
  problems: { path: string; message: string }[];
}

/** Those of the working tree. */
export async function sharedInWorktree({ root }: Repository): Promise<SharedDecisions> {
  const failed = (path: string, reason: string) => ({ path, message: `${path}: ${reason}` });
  const problems: SharedDecisions["problems"] = [];
  const files: SharedFile[] = [];
  const attempt = (path: string, read: (whole: string) => void): void => {
    try {
      read(join(root, path));
    } catch (error) {
      if (!["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "")) problems.push(failed(path, messageOf(error)));
    }
  };
  attempt(SHARED_FOLDER, (folder) => {
    const names = readdirSync(folder).filter((name) => YAML.test(name));
    const link = linkOnTheWay(root);
    if (link) problems.push(failed(link, "it is a link, which could lead out of the repository. Make it a folder."));
    for (const path of link ? [] : names.map((name) => `${SHARED_FOLDER}/${name}`))
      attempt(path, (whole) => {
        const stat = lstatSync(whole);
        files.push({ path, bytes: stat.isFile() && stat.size <= MAX_BYTES ? readFileSync(whole) : undefined });
      });
  });
  const read = await decisionsIn(files);
  return { decisions: read.decisions, problems: [...problems, ...read.problems] };
}

/** Those that are committed on each revision. Revisions that have the same ones give one result. */
export async function sharedOn(repository: Repository, revisions: Map<string, string>): Promise<SharedDecisions[]> {
  const asked = [...revisions.values()].map((commit) => `${commit}:${SHARED_FOLDER}`);
  const rows = await repository.lines(["cat-file", "--batch-check=%(objecttype) %(objectname)"], asked);
  const names = [...revisions.keys()];
  const trees = new Map(rows.flatMap((row, at) => (row.startsWith("tree ") ? [[row.slice(5), names[at]]] : [])));
  const found: SharedDecisions[] = [];
  for (const [tree, name] of trees) {
    const { decisions, problems } = await decisionsIn(await filesOfTree(repository, tree));
    found.push({ decisions, problems: problems.map((each) => ({ ...each, message: `On ${name}, ${each.message}` })) });
  }
  return found;
}

/** Links add up, and the latest status stands. */
export function amended(decision: StoredDecision, { timestamp, status, links }: Amendment): StoredDecision {
  const isLatest = status && timestamp >= (decision.status_at ?? "");
  return {
    ...decision,
    ...(isLatest && { status, status_at: timestamp }),
    links: [...decision.links, ...linksBeyond(decision.links, links)],
  };
}

export function linksBeyond(known: readonly DecisionLink[], links: readonly DecisionLink[]): DecisionLink[] {
  return links.filter(({ kind, target }) => !known.some((link) => link.kind === kind && link.target === target));
}

export function linkOnTheWay(root: string): string | undefined {
  return [posix.dirname(SHARED_FOLDER), SHARED_FOLDER].find((path) =>
    lstatSync(join(root, path), { throwIfNoEntry: false })?.isSymbolicLink(),
  );
}

async function filesOfTree(repository: Repository, tree: string): Promise<SharedFile[]> {
  const entries = namesIn(await repository.git(["ls-tree", "-l", "-z", tree])).flatMap((row) => {
    const tab = row.indexOf("\t");
    const [mode = "", , oid = "", size] = row.slice(0, tab).split(/ +/);
    const name = decodeName(row.slice(tab + 1));
    return YAML.test(name) ? { name, oid, readable: mode.startsWith("100") && Number(size) <= MAX_BYTES } : [];
  });
  const contents = await repository.contents(entries.filter(({ readable }) => readable).map(({ oid }) => oid));
  return entries.map(({ name, readable }) => ({
    path: `${SHARED_FOLDER}/${name}`,
    bytes: readable ? contents.shift() : undefined,
  }));
}

/** The parsers are loaded only where there is something to read. */
async function decisionsIn(files: SharedFile[]): Promise<SharedDecisions> {
  if (files.length === 0) return { decisions: new Map(), problems: [] };
  return (await import("./shared-files.js")).readFiles(files);
}
