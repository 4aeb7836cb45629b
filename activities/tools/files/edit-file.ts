import { z } from "zod";
import { sumBy, ToolError } from "#engine";
import { defineFileEdit } from "./rewrite.js";
import { applySplices, plainText, type Splice } from "./splice.js";
import { addressOf, plainLines, throwNoSuchFile } from "./text-file.js";

export const editFile = defineFileEdit({
  name: "edit_file",
  description:
    "Edit lines by the NUMBER|HASH| that view_file gives them with hashes: true. A command is [line or FIRST,LAST, action, text], where the action is c (change), d (delete), i (insert before) or a (add after). All apply, or none.",
  needsLargeWindow: true,
  input: z.object({
    path: z.string().min(1),
    commands: z
      .array(z.array(z.string()).min(2).max(3))
      .min(1)
      .describe('Such as [["12|a3f0|,14|09bc|", "c", "new lines"], ["20|77e1|", "d"]]'),
  }),
  change(found, { path, commands }) {
    const source = found ?? throwNoSuchFile(path);
    const lines = plainLines(source);
    const { length } = plainText(source);
    return applySplices(
      source,
      commands.map((command) => spliceOf(command, lines, length)),
    );
  },
});

function spliceOf([range = "", action = "", text]: string[], lines: string[], length: number): Splice {
  const [first = 0, last = first, ...more] = range.split(",").map((address) => lineAt(address.trim(), lines));
  if (more.length > 0) throw new ToolError(`${range} is neither one line nor FIRST,LAST.`);
  if (last < first) throw new ToolError(`The range ${range} runs backwards. Give the first line first.`);
  const startOf = (index: number): number => sumBy(lines.slice(0, index), (line) => line.length + 1);
  const from = startOf(first);
  const end = startOf(last + 1) - 1;
  if (action === "d") return { from, to: Math.min(length, end + 1), text: "" };
  if (text === undefined || !/^[cia]$/.test(action))
    throw new ToolError(`The action must be d, or else c, i or a followed by text, not "${action}".`);

  const added = plainText(text).replace(/\n$/, "");
  if (action === "c") return { from, to: end, text: added };
  return action === "i" ? { from, to: from, text: `${added}\n` } : { from: end, to: end, text: `\n${added}` };
}

function lineAt(address: string, lines: string[]): number {
  const index = Number.parseInt(address, 10) - 1;
  const line = lines[index];
  if (line !== undefined && addressOf(line, index) === address.replace(/\|?$/, "|")) return index;
  throw new ToolError(
    `Nothing was changed: no line has the address ${address} now. View the file again with hashes: true, and copy NUMBER|HASH|.`,
  );
}
