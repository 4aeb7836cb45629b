import { lstatSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { Minimatch } from "minimatch";
import { z } from "zod";
import { plural, ToolError } from "#engine";
import { defineTool, type ToolContext } from "../tool.js";
import { linesThatFit } from "./listing.js";
import { filesIn } from "./ripgrep.js";
import { isFolder } from "./roots.js";

const MAX_ENTRIES = 300;

export const ls = defineTool({
  name: "ls",
  description: "List a folder: its folders, then its files with their sizes in bytes.",
  effect: "read",
  input: z.object({
    path: z.string().optional().describe("By default, every open folder"),
    pattern: z.string().max(200).optional().describe("A glob such as *.ts, or a part of the name"),
    recursive: z.boolean().default(false).describe("List files at any depth, except those that git ignores"),
  }),
  async run({ path, pattern = "", recursive }, context) {
    const { roots, budget } = context;
    const folders = path ? [roots.readable(path)] : roots.all;
    const glob = new Minimatch(pattern, { dot: true, matchBase: true, nocomment: true });
    const wanted = (name: string): boolean => name.includes(pattern) || glob.match(name);

    const lines: string[] = [];
    let count = 0;
    for (const folder of folders) {
      if (!isFolder(folder)) throw new ToolError(`${roots.shown(folder)} is not a folder.`);
      const names = (await namesIn(folder, recursive, context)).filter(wanted);
      const first = names.slice(0, MAX_ENTRIES).map((name) => entryLine(folder, name));
      const entries = linesThatFit(first, budget / folders.length - folder.length);
      if (folders.length > 1) lines.push(`${folder}:`);
      lines.push(...entries);
      if (names.length > entries.length) lines.push(`[${names.length - entries.length} more. Narrow path or pattern.]`);
      count += names.length;
    }
    return { text: lines.join("\n") || "Nothing is there.", details: { summary: plural(count, "name") } };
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
