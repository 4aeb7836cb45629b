import type { Stats } from "node:fs";
import { unusualBits } from "./listing.js";
import { foldersOf, isFolderStat, type Stat } from "./names.js";
import { coveredBy, type SnapshotNotes } from "./notes.js";

/** A snapshot's notes, with one file and the folders above it as they are now. The same object if nothing differs. */
export function amendedNotes(old: SnapshotNotes, name: string, found: Stats | "absent", stat: Stat): SnapshotNotes {
  // These two describe the call that the snapshot followed.
  const { lost, later, ...notes } = old;
  const { pinned = [] } = old;
  if (!pinned.includes(name) && coveredBy(old.left_out)(name)) notes.pinned = [...pinned, name].sort();
  notes.permissions = withBits(old.permissions, name, found === "absent" ? undefined : unusualBits(found));
  for (const folder of foldersOf(name)) {
    const above = stat(folder);
    notes.folders &&= withBits(notes.folders, folder, isFolderStat(above) ? above.mode & 0o7777 : undefined);
  }
  const isSame = notes.pinned === old.pinned && notes.permissions === old.permissions && notes.folders === old.folders;
  return isSame && !lost && !later ? old : notes;
}

function withBits(list: Array<[string, number]>, name: string, bits: number | undefined): Array<[string, number]> {
  if (list.find(([each]) => each === name)?.[1] === bits) return list;
  const others = list.filter(([each]) => each !== name);
  return bits === undefined ? others : [...others, [name, bits]];
}
