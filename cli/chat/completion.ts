import { existsSync, readdirSync } from "node:fs";
import { type AutocompleteItem, type AutocompleteProvider, fuzzyFilter } from "@earendil-works/pi-tui";
import { isSafeLine } from "../tui/text.js";
import { absolute, mention } from "./attachments.js";
import type { Chat } from "./chat.js";
import { commandIn } from "./commands/command.js";

const MAX_ITEMS = 100;
const LISTING = { lastsMs: 10_000, timeout: 1500, maxBuffer: 4_000_000 };

const COMMAND = /^\/[\w-]*$/;
const MENTION = /(?<!\S)@(?:"[^"]*|[^\s"]*)$/;

/** Completes a command, its last argument, or an `@path`. An item's value replaces the whole word. */
export function completion(chat: Chat): AutocompleteProvider & { isWhole(line: string): boolean } {
  const ofMode = (lines: string[]): AutocompleteProvider | undefined =>
    lines[0]?.startsWith("/") ? undefined : chat.mode.completion;

  async function itemsFor(before: string, word: string): Promise<AutocompleteItem[]> {
    if (COMMAND.test(before)) {
      const rank = (name: string): number => (`/${name}` === word ? 0 : name.startsWith(word.slice(1)) ? 1 : 2);
      return chat.commands
        .filter(({ name }) => name.includes(word.slice(1)))
        .sort((a, b) => rank(a.name) - rank(b.name))
        .map(({ name, usage = "", summary }) => ({
          value: `/${name} `,
          label: `/${name} ${usage}`,
          description: summary,
        }));
    }
    if (word.startsWith("@")) {
      const paths = await matchPaths(word.replace(/^@"?/, ""));
      return paths.map((path) => ({
        value: path.endsWith("/") ? mention(path).replace(/"$/, "") : `${mention(path)} `,
        label: path,
      }));
    }
    const choices = await chat.commandNamed(commandIn(before)?.name ?? "")?.choices?.(chat, word);
    return (choices ?? []).filter((choice) => choice.startsWith(word)).map((value) => ({ value, label: value }));
  }

  return {
    async getSuggestions(lines, row, column, options) {
      const theirs = ofMode(lines);
      if (theirs) return theirs.getSuggestions(lines, row, column, options);
      const before = lines[row]?.slice(0, column) ?? "";
      const word = wordOf(before);
      // A completion that fails is no completion.
      const found = await itemsFor(before, word).catch(() => []);
      const items = found.filter(({ value }) => isSafeLine(value)).slice(0, MAX_ITEMS);
      // The editor sends a line at once when it completes a prefix that starts with a slash.
      return items.length > 0 ? { items, prefix: COMMAND.test(before) ? word : ` ${word}` } : null;
    },
    applyCompletion(lines, row, column, item, prefix) {
      const theirs = ofMode(lines);
      if (theirs) return theirs.applyCompletion(lines, row, column, item, prefix);
      const line = lines[row] ?? "";
      const head = line.slice(0, column - wordOf(line.slice(0, column)).length) + item.value;
      return { lines: lines.with(row, head + line.slice(column)), cursorLine: row, cursorCol: head.length };
    },
    isWhole(line) {
      const word = wordOf(line);
      if (word.startsWith("@")) return existsSync(absolute(word.slice(1))) && word.length > 1;
      return !COMMAND.test(line) || chat.commandNamed(line.slice(1)) !== undefined;
    },
  };
}

function wordOf(before: string): string {
  return MENTION.exec(before)?.[0] ?? before.slice(before.lastIndexOf(" ") + 1);
}

/** The entries of the folder that `typed` names or is in, which begin as it does. */
export function matchEntries(typed: string): string[] {
  const folder = typed.slice(0, typed.lastIndexOf("/") + 1);
  if (!existsSync(absolute(folder))) return [];
  return readdirSync(absolute(folder), { withFileTypes: true })
    .map((entry) => `${folder}${entry.name}${entry.isDirectory() ? "/" : ""}`)
    .filter((path) => path.startsWith(typed) && (typed !== folder || !path.startsWith(`${folder}.`)));
}

async function matchPaths(typed: string): Promise<string[]> {
  const entries = matchEntries(typed);
  if (!typed || /^[/~.]|\/$/.test(typed)) return entries;
  return [...new Set([...entries, ...fuzzyFilter(await projectFiles(), typed, (path) => path)])];
}

let listing: { at: number; files: Promise<string[]> } | undefined;

/** What git would not ignore. In a huge folder, as many as were found in time. */
function projectFiles(): Promise<string[]> {
  if (!listing || Date.now() - listing.at > LISTING.lastsMs) listing = { at: Date.now(), files: listFiles() };
  return listing.files;
}

async function listFiles(): Promise<string[]> {
  const [{ execa }, { rgPath }] = await Promise.all([import("execa"), import("@vscode/ripgrep")]);
  const { timeout, maxBuffer } = LISTING;
  const { stdout } = await execa(rgPath, ["--files", "--null"], { timeout, maxBuffer, reject: false, stdin: "ignore" });
  return stdout.split("\0").slice(0, -1);
}
