import { lstatSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { z } from "zod";
import { plural, ToolError } from "#engine";
import { isFolder } from "../../../lib/system/home.js";
import { defineTool, type ToolContext } from "../tool.js";
import { MAX_LISTED, pathMatcher } from "./listing.js";
import { filesIn } from "./ripgrep.js";

const MAX_ENTRIES = 300;

export const ls = defineTool({
  name: "ls",
  description: "List a folder: its folders, then its files with their sizes in bytes.",
  effect: "read",
  input: z.object({
    path: z.string().optional(),
    pattern: z.string().max(200).optional().describe("A glob such as *.ts, or part of a name"),
    recursive: z.boolean().default(false).describe("Any depth, except what git ignores"),
  }),
  async run({ path, pattern = "", recursive }, context) {
    const { roots } = context;
    const folders = path ? [roots.readable(path)] : roots.all;
    const wanted = pathMatcher(pattern);
    const isDeep = recursive || pattern.includes("**");

    const lines: string[] = [];
    let count = 0;
    for (const folder of folders) {
      if (!isFolder(folder))
        throw new ToolError(
          `${roots.shown(folder)} is not a folder. List the one above it, or read a file with view_file.`,
        );
      const names = (await namesIn(folder, isDeep, context)).filter(wanted);
      if (folders.length > 1) lines.push(`${folder}:`);
      lines.push(...names.slice(0, MAX_LISTED).map((name) => entryLine(folder, name)));
      if (names.length > MAX_LISTED) lines.push(`[${names.length - MAX_LISTED} more. Narrow path or pattern.]`);
      count += names.length;
    }
    const none = pattern
      ? `No name matches.${isDeep ? "" : " To look in subfolders, set recursive."}`
      : "Nothing is there.";
    const listing = { lines: MAX_ENTRIES, advice: "Narrow path or pattern." };
    return { text: lines.join("\n") || none, listing, details: { summary: plural(count, "name") } };
  },
});

async function namesIn(folder: string, recursive: boolean, { roots, signal }: ToolContext): Promise<string[]> {
  if (!recursive) {
    const entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !roots.hides(join(folder, name)));
    return entries.sort((a, b) => Number(b.isDirectory()) - Number(a.isDirectory())).map(({ name }) => name);
  }
  const names: string[] = [];
  for await (const file of filesIn([folder], [], signal)) if (!roots.hides(file)) names.push(relative(folder, file));
  return names.sort();
}

function entryLine(folder: string, name: string): string {
  const found = lstatSync(join(folder, name), { throwIfNoEntry: false });
  return found?.isDirectory() ? `${name}/` : `${name}  ${found?.isSymbolicLink() ? "link" : found?.size}`;
}
