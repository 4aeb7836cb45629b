import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { clip, plural, ToolError } from "#engine";
import { defineTool } from "../tool.js";
import { findOpenFile } from "./editor.js";
import { linesThatFit, ROOM_FOR_NOTE } from "./listing.js";
import { isStale, seenAs } from "./seen.js";
import { addressOf, plainLines, throwNoSuchFile } from "./text-file.js";

const NOT_UTF8 = "[This file is not UTF-8, so some bytes are shown as \ufffd. Change it with a command.]";

export const viewFile = defineTool({
  name: "view_file",
  description: "Read a text file. Each line begins with NUMBER|HASH|, which is not part of the file.",
  effect: "read",
  input: z.object({
    path: z.string().min(1),
    start: z.int().min(0).optional().describe("The first line, from 1"),
    end: z.int().optional().describe("The last line"),
  }),
  async run({ path, start, end = 0 }, context) {
    const { roots, budget } = context;
    const real = roots.readable(path);
    const bytes = (await findOpenFile(context, real, path)) ?? throwNoSuchFile(path);
    const lines = plainLines(bytes.toString());
    if (lines.length === 0) return { text: `${path} is empty.`, details: { summary: "empty", ...seenAs(real, bytes) } };
    const first = start || 1;
    const last = end > 0 ? Math.min(end, lines.length) : lines.length;
    if (first > last) throw new ToolError(`${path} has ${plural(lines.length, "line")}, and that range holds none.`);

    const notes = isUtf8(bytes) ? [] : [NOT_UTF8];
    const room = budget - notes.join().length;
    const numbered = lines
      .slice(first - 1, last)
      .slice(0, room)
      .map((line, offset) => addressOf(line, first - 1 + offset) + line);
    const shown = linesThatFit(numbered, room).map((line) => clip(line, room - ROOM_FOR_NOTE));
    const reached = first + shown.length - 1;
    const range = `lines ${first}-${reached} of ${lines.length}`;
    const summary = shown.length === lines.length ? plural(lines.length, "line") : range;
    if (reached < last) notes.push(`[Cut: ${range}. Continue with start=${reached + 1}.]`);
    // A model that guessed at `end` would take the part for the whole.
    else if (last < lines.length) notes.push(`[The file has ${lines.length} lines.]`);
    // Viewing only part of a changed file may miss the change.
    const isKnown = reached === lines.length || !isStale(context, real, bytes);
    return { text: [...shown, ...notes].join("\n"), details: { summary, ...(isKnown && seenAs(real, bytes)) } };
  },
});
