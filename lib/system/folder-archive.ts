// A folder's exact content as one blob. Unlike a checkpoint, it keeps what git ignores, and `.git` itself.
import { constants } from "node:fs";
import { chmod, lstat, mkdir, readdir, readFile, readlink, symlink, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { OutlastError } from "#engine";

const MAX_BYTES = 50_000_000;
const MAX_ENTRIES = 20_000;

/** With neither `base64` nor `link`, it is a folder. A folder comes before what it holds. */
export interface ArchiveEntry {
  name: string;
  mode: number;
  base64?: string;
  link?: string;
  modified_ms?: number;
}

/** No link is followed. Without `times`, equal content gives equal entries. */
export async function readFolder(root: string, { times = false } = {}): Promise<ArchiveEntry[]> {
  const entries: ArchiveEntry[] = [];
  let bytes = 0;
  const add = async (folder: string): Promise<void> => {
    for (const child of (await readdir(join(root, folder))).sort()) {
      const name = join(folder, child);
      const path = join(root, name);
      const found = await lstat(path);
      bytes += found.isFile() ? found.size : 0;
      if (bytes > MAX_BYTES || entries.length >= MAX_ENTRIES)
        throw new OutlastError(`${root} holds over ${MAX_BYTES / 1e6} MB or ${MAX_ENTRIES} files.`);
      const entry = { name, mode: found.mode & 0o777 };
      if (found.isSymbolicLink()) entries.push({ ...entry, link: await readlink(path) });
      else if (found.isFile()) {
        const base64 = await readFile(path, { encoding: "base64", flag: constants.O_NOFOLLOW });
        entries.push({ ...entry, base64, modified_ms: times ? found.mtimeMs : undefined });
      } else if (found.isDirectory()) {
        entries.push(entry);
        await add(name);
      }
    }
  };
  await add("");
  return entries;
}

/** `root` must be new. Its owner can write in every folder, so that it can be removed again. */
export async function writeFolder(root: string, entries: readonly ArchiveEntry[]): Promise<void> {
  await mkdir(root, { recursive: true });
  for (const { name, mode, base64, link, modified_ms } of entries) {
    const path = join(root, name);
    if (link !== undefined) await symlink(link, path);
    else if (base64 === undefined) await mkdir(path, { mode: mode | 0o700 });
    else {
      await writeFile(path, base64, "base64");
      await chmod(path, mode);
      if (modified_ms) await utimes(path, modified_ms / 1000, modified_ms / 1000);
    }
  }
}
