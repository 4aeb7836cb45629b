// Each note carries a hash of its own path and text. One that the user wrote, edited, copied or moved fails that check,
// and is theirs. So there is no list of notes to lose or to fall out of step.
import { createHash } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readText } from "../../system/home.js";
import { INDEX, type ObsidianNote } from "./notes.js";

const FOLDERS = ["Code", "Communities", "Branches", "Decisions"];
const TAG = "outlast/";
const PALETTE = [0x4e79a7, 0xf28e2b, 0x76b7b2, 0xb07aa1, 0xff9da7, 0x9c755f, 0x17becf, 0xbcbd22, 0x8c8cff, 0xd37295];
const FIXED_COLOURS = {
  "change/added": 0x2ca02c,
  "change/changed": 0xffbf00,
  "change/removed": 0xd62728,
  decision: 0x9400d3,
};

/** Writes the notes and removes our stale ones. Returns the user's notes that are at one of our paths, which are kept. */
export function writeNotes(vault: string, notes: readonly ObsidianNote[]): string[] {
  const wanted = new Map(notes.map((note) => [`${note.path}.md`, note]));
  for (const name of ownNotes(vault).filter((name) => !wanted.has(name))) {
    rmSync(join(vault, name));
    removeEmpty(vault, dirname(name));
  }

  const kept: string[] = [];
  for (const [name, { tags, body }] of wanted) {
    const text = withHash(name, `tags: [${tags.map((tag) => TAG + tag).join(", ")}]\n---\n${body}`);
    const before = contentOf(join(vault, name));
    if (before === text) continue;
    if (before === undefined || isOwn(name, before)) writeAtomically(vault, name, text);
    else kept.push(name);
  }
  return kept;
}

/** The notes in the vault that are as we wrote them. */
export function ownNotes(vault: string): string[] {
  const under = (name: string): string[] =>
    lstatSync(join(vault, name), { throwIfNoEntry: false })?.isDirectory()
      ? readdirSync(join(vault, name)).flatMap((child) => under(`${name}/${child}`))
      : [name];
  const names = [`${INDEX}.md`, ...FOLDERS].flatMap(under);
  return names.filter((name) => name.endsWith(".md") && isOwn(name, contentOf(join(vault, name)) ?? ""));
}

/** Sets the graph view's colours beside the user's own. Returns false if its settings cannot be read, and leaves them. */
export function writeColours(vault: string, communities: readonly number[]): boolean {
  const name = ".obsidian/graph.json";
  const colours = [
    ...Object.entries(FIXED_COLOURS),
    ...communities.map((id) => [`community/${id}`, PALETTE[id % PALETTE.length]]),
  ];
  let settings: { colorGroups?: Array<{ query: string }> };
  let theirs: unknown[];
  try {
    settings = JSON.parse(readText(join(vault, name)) ?? "{}");
    theirs = (settings.colorGroups ?? []).filter(({ query }) => !query.startsWith(`tag:#${TAG}`));
  } catch {
    return false;
  }
  const ours = colours.map(([tag, rgb]) => ({ query: `tag:#${TAG}${tag}`, color: { a: 1, rgb } }));
  writeAtomically(vault, name, JSON.stringify({ ...settings, colorGroups: [...theirs, ...ours] }, null, 2));
  return true;
}

/** Removes a folder that is empty, and then each above it that this leaves empty. */
function removeEmpty(vault: string, folder: string): void {
  if (folder === "." || readdirSync(join(vault, folder)).length > 0) return;
  rmdirSync(join(vault, folder));
  removeEmpty(vault, dirname(folder));
}

function withHash(name: string, rest: string): string {
  const text = rest.toWellFormed();
  const hash = createHash("sha1").update(`${name}\0${text}`).digest("hex").slice(0, 12);
  return `---\noutlast: h${hash}\n${text}`;
}

function isOwn(name: string, text: string): boolean {
  return text === withHash(name, text.replace(/^---\noutlast: \w+\n/, ""));
}

/** Empty for a link or a folder, which is never ours. */
function contentOf(path: string): string | undefined {
  const stat = lstatSync(path, { throwIfNoEntry: false });
  return stat && (stat.isFile() ? readFileSync(path, "utf8") : "");
}

/** By rename, since half a note would pass for the user's. */
function writeAtomically(vault: string, name: string, text: string): void {
  const staged = join(vault, `.outlast-${process.pid}`);
  mkdirSync(dirname(join(vault, name)), { recursive: true });
  writeFileSync(staged, text);
  renameSync(staged, join(vault, name));
}
