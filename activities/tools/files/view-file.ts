import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { plural, rule, ToolError, truncate } from "#engine";
import { defineTool, type ToolContext } from "../tool.js";
import { findOpenFile } from "./editor.js";
import { linesThatFit } from "./listing.js";
import { isStale, seenAs } from "./seen.js";
import { redactorFor, storedResult } from "./stored-result.js";
import { addressOf, plainLines, throwNoSuchFile } from "./text-file.js";

const MAX_LINES = 2000;
const ROOM_FOR_LINE_NOTE = 140;
const NOT_UTF8 = "[This file is not UTF-8, so some bytes are shown as \ufffd. Change it with a command.]";

export const viewFile = defineTool({
  name: "view_file",
  description:
    "Read a text file, up to 2,000 lines at once. Each line begins with NUMBER| or NUMBER|HASH|, which is not in the file.",
  effect: "read",
  input: z.object({
    path: z.string().min(1).describe("A file, or the handle of a cut result"),
    start: z.int().min(0).optional().describe("First line, from 1"),
    end: z.int().optional().describe("Last line"),
    column: z.int().min(1).optional().describe("To go on in a cut line"),
    hashes: z.boolean().optional().describe("For edit_file"),
  }),
  async run({ path, start, end = 0, column = 1, hashes }, context) {
    const { roots, viewBudget: budget = context.budget } = context;
    const stored = await storedResult(context, path);
    const real = stored === undefined ? roots.readable(path) : undefined;
    const bytes = real
      ? ((await findOpenFile(context, real, path)) ?? throwNoSuchFile(path))
      : Buffer.from(stored ?? "");
    const lines = plainLines(bytes.toString());
    const seen = real ? seenAs(real, bytes) : {};
    if (lines.length === 0) return { text: `${path} is empty.`, details: { summary: "empty", ...seen } };
    const first = start || 1;
    const last = end > 0 ? Math.min(end, lines.length) : lines.length;
    if (first > last)
      throw new ToolError(
        `${path} has ${plural(lines.length, "line")}, and that range holds none. start and end are both line numbers.`,
      );

    const notes = isUtf8(bytes) ? [] : [NOT_UTF8];
    const room = budget - notes.join().length;
    const prefixOf =
      real && (hashes ?? editsByAddress(context)) ? addressOf : (_: string, index: number) => `${index + 1}|`;
    const wanted = lines.slice(first - 1, Math.min(last, first - 1 + MAX_LINES));
    const [opening = ""] = wanted;
    const part = partOfLine(opening, column, room - ROOM_FOR_LINE_NOTE, context);
    const numbered = wanted.map((line, at) => prefixOf(line, first - 1 + at) + (at === 0 ? part.text : line));
    const shown = part.next ? numbered.slice(0, 1) : linesThatFit(numbered, room);

    const reached = first + shown.length - 1;
    const range = `lines ${first}-${reached} of ${lines.length}`;
    const summary = shown.length === lines.length ? plural(lines.length, "line") : range;
    if (part.next)
      notes.push(`[Cut: line ${first} of ${lines.length} goes on. Continue with start=${first}, column=${part.next}.]`);
    else if (reached < last) notes.push(`[Cut: ${range}. Continue with start=${reached + 1}.]`);
    // A model that guessed at `end` would take the part for the whole.
    else if (last < lines.length) notes.push(`[The ${real ? "file" : "result"} has ${lines.length} lines.]`);
    // Viewing only part of a changed file may miss the change.
    const isKnown = real && ((reached === lines.length && !part.next) || !isStale(context, real, bytes));
    return { text: [...shown, ...notes].join("\n"), budget, details: { summary, ...(isKnown && seen) } };
  },
});

/** Whether edit_file is among the tools that the model starts with. An MCP server lists it if it may write. */
function editsByAddress({ run: { spec }, scratch }: ToolContext): boolean {
  return scratch ? rule(spec, "edit") === "allow" : (spec.tools?.includes("edit_file") ?? false);
}

/** `next` is the column at which the line goes on, if it does. */
function partOfLine(line: string, column: number, room: number, context: ToolContext): { text: string; next?: number } {
  if (column === 1 && line.length <= room) return { text: line };
  const rest = redactorFor(context)(line).slice(column - 1);
  const text = truncate(rest, room);
  return { text, next: text.length < rest.length ? column + text.length : undefined };
}
