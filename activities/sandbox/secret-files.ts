import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isWithin } from "#engine";
import { blobId, findCheckoutTop } from "../../lib/system/git.js";
import { resolveLinks } from "../tools/files/links.js";
import type { ToolContext } from "../tools/tool.js";
import { FileCache } from "./cached.js";
import { type Found, searchFolder } from "./folder-search.js";
import { tryGit } from "./git.js";
import type { Mount } from "./job.js";
import { listFolder } from "./list-folder.js";

/** For a root that holds the whole home folder, which would take seconds to search. */
const HOME_DEPTH = 6;
const STICKY = 0o1000;

const stagedLists = new FileCache<string>();

/** The secret files in `folder`, its sockets, and the folders that could not be searched. */
export async function search(
  folder: string,
  { roots, signal }: ToolContext,
  depth = isWithin(folder, roots.userHome) ? HOME_DEPTH : undefined,
): Promise<Omit<Found, "named"> & { secrets: string[] }> {
  const { named, ...rest } = await searchFolder(resolveLinks(folder), signal, depth);
  // Where a file of any name is hidden, the whole folder is masked already.
  return { secrets: named.filter((path) => roots.hides(path) && !roots.hides(join(dirname(path), "any"))), ...rest };
}

export async function secretsIn(folder: string, context: ToolContext, depth?: number): Promise<string[]> {
  return (await search(folder, context, depth)).secrets;
}

/** What the links with secret names at the top of `folder` lead to. */
export function linkedSecrets(folder: string, { roots }: ToolContext): string[] {
  const links = listFolder(folder).flatMap((entry) => (entry.isSymbolicLink() ? join(folder, entry.name) : []));
  const files = links.filter((link) => roots.hides(link) && existsSync(link) && statSync(link).isFile());
  // A link to a template, such as .env.example, leads to nothing secret.
  return files.map(resolveLinks).filter((target) => !/\.(example|sample|template|dist)$/i.test(target));
}

/** The `.env` files of the projects beside `project`. In a folder such as /tmp, they come and go too fast to mask. */
export async function neighboursSecrets(project: string, context: ToolContext): Promise<string[]> {
  const parent = dirname(project);
  if (parent === "/" || !existsSync(parent) || statSync(parent).mode & STICKY) return [];
  const found = await secretsIn(parent, context, 2);
  return found.filter((path) => /^\.env|\.env$/i.test(basename(path)) && !isWithin(project, path));
}

/**
 * Hiding a tracked file would make every commit fail. But a command can have git track any name, so it reads only what
 * git already holds: the file if it is unchanged, and otherwise the staged version, which is written to `staging`.
 */
export async function maskSecrets(
  folder: string,
  gitDir: string | undefined,
  secrets: string[],
  staging: (name: string) => string,
  context: ToolContext,
): Promise<{ hidden: string[]; mounts: Mount[] }> {
  const inside = secrets.filter((path) => isWithin(folder, path));
  const args = ["--literal-pathspecs", "ls-files", "--stage", "-z", "--", ...inside];
  const list = async (): Promise<{ value: string; inputs?: string[] }> => {
    const value = await tryGit(folder, args, context);
    return { value: value ?? "", inputs: gitDir && value !== undefined ? [join(gitDir, "index")] : undefined };
  };
  const listed =
    inside.length > 0 && findCheckoutTop(folder) ? await stagedLists.get([gitDir, folder, args], list) : "";
  const staged = new Map(
    [...listed.matchAll(/\d+ (\w+) \d\t([^\0]*)\0/g)].map(([, id, name]) => [join(folder, String(name)), id]),
  );
  const hidden: string[] = [];
  const mounts: Mount[] = [];
  for (const path of secrets) {
    const id = staged.get(path);
    if (id && holdsBlob(path, id)) continue;
    const content = id && (await tryGit(folder, ["cat-file", "blob", id], context));
    // What a filter such as git-crypt or LFS has stored would be filtered a second time, and committed.
    if (content && !/\0|\uFFFD|^version https:\/\/git-lfs/.test(content)) {
      const source = staging(randomUUID());
      writeFileSync(source, content, { mode: statSync(path).mode });
      mounts.push({ path, source });
    } else hidden.push(path);
  }
  return { hidden, mounts };
}

function holdsBlob(path: string, id: string): boolean {
  const bytes = readFileSync(path);
  const withoutReturns = Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1");
  return [bytes, withoutReturns].some((blob) => blobId(blob, id.length > 40 ? "sha256" : "sha1") === id);
}
