// Changes the dismissals in the checkout's team file, and keeps its comments and its other entries.
import { lstatSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { stringify } from "smol-toml";
import { OutlastError } from "#engine";
import type { FindingData } from "../model.js";
import { rulesIn, savedFile } from "../queries/team.js";
import { covers, TEAM_FILE, type TeamDismissal } from "../team.js";

/** An entry, from its heading to the last of its lines that is no comment. */
const ENTRY =
  /^[ \t]*\[\[\s*dismiss\s*\]\].*\n?(?:(?:[ \t]*(?:#.*)?\r?\n)*(?![ \t]*(?:\[\[|#|\r?$)).+\r?\n?)*(?:\r?\n)?/gm;

export function addDismissal(repository: string, finding: FindingData, reason: string): void {
  const { fingerprint: id, path, code, severity, message } = finding;
  rewrite(repository, (entry) => entry.id === id && covers(entry, finding), {
    id,
    path,
    code,
    severity,
    message,
    reason,
  });
}

export function removeDismissals(repository: string, finding: FindingData): void {
  rewrite(repository, (entry) => covers(entry, finding));
}

function rewrite(repository: string, isRemoved: (entry: TeamDismissal) => boolean, added?: TeamDismissal): void {
  const name = join(repository, TEAM_FILE);
  const saved = savedFile(repository, TEAM_FILE);
  const { ignore, dismiss } = rulesIn(saved);
  if (!added && !dismiss.some(isRemoved)) return;
  if ([dirname(name), name].some((path) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()))
    throw new OutlastError(`${name} is behind a link, which Outlast does not write through. Edit it by hand.`);

  const before = saved?.bytes.toString() ?? "";
  const newline = before.includes("\r\n") ? "\r\n" : "\n";
  const entries = dismiss.values();
  const kept = before.replace(ENTRY, (text) => {
    const { value } = entries.next();
    return value && isRemoved(value) ? "" : text;
  });
  const parts = [
    kept.trimEnd(),
    added &&
      stringify({ dismiss: [added] })
        .trimEnd()
        .replaceAll("\n", newline),
  ];
  const bytes = Buffer.from(parts.flatMap((part) => (part ? part + newline : [])).join(newline));

  const wanted = { ignore, dismiss: [...dismiss.filter((entry) => !isRemoved(entry)), ...(added ? [added] : [])] };
  if (!readsAs({ name, bytes }, wanted))
    throw new OutlastError(`${name} does not have one [[dismiss]] table for each dismissal, so edit it by hand.`);
  mkdirSync(dirname(name), { recursive: true });
  writeFileSync(`${name}.new`, bytes, { flush: true });
  renameSync(`${name}.new`, name);
}

function readsAs(file: { name: string; bytes: Buffer }, wanted: object): boolean {
  try {
    return isDeepStrictEqual(rulesIn(file), wanted);
  } catch {
    return false;
  }
}
