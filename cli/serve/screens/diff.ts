import { printable } from "#engine";
import type { Outlast } from "../../../lib/client/index.js";
import type { DiffScreen } from "./schemas.js";

const MAX_CHARACTERS = 2_000_000;

/** Whole files only, and of a binary one only that it changed. */
export async function diffScreen({ changes }: Outlast, id: string): Promise<DiffScreen> {
  const files = String((await changes.diff(id)).patch)
    .split(/^(?=diff --git )/m)
    .map((file) => file.replace(/(?<=^GIT binary patch\n).*/ms, ""));
  let room = MAX_CHARACTERS;
  const shown = files.filter(({ length }) => {
    if (length > room) return false;
    room -= length;
    return true;
  });
  return { patch: printable(shown.join("").replaceAll("\r\n", "\n")), left_out: files.length - shown.length };
}
