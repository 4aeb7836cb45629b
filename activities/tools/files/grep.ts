import { z } from "zod";
import { plural } from "#engine";
import { defineTool, searchText } from "../tool.js";
import { linesThatFit } from "./listing.js";
import { formatMatch, searchLines } from "./ripgrep.js";

const MAX_HITS = 60;

export const grep = defineTool({
  name: "grep",
  description: "Find the lines that match a pattern, in all files that git does not ignore.",
  effect: "read",
  input: z.object({
    pattern: searchText,
    path_filter: z.string().optional().describe("Only paths that contain this text, such as src/ or .py"),
    regex: z.boolean().default(true),
    ignore_case: z.boolean().default(false),
  }),
  async run({ pattern, path_filter = "", regex, ignore_case }, context) {
    const flags = [regex ? "--engine=auto" : "--fixed-strings", ignore_case ? "--ignore-case" : "--case-sensitive"];
    // Models often give a glob, or a whole path, where a part of one is asked for.
    const pieces = path_filter
      .replace(`${context.roots.first}/`, "")
      .replace(/^\.(\/|$)/, "")
      .split(/\*+\/?/);
    const lines: string[] = [];
    for await (const hit of searchLines([...flags, "--regexp", pattern], context))
      if (pieces.every((piece) => hit.path.includes(piece)) && lines.push(formatMatch(hit)) > MAX_HITS) break;

    const shown = linesThatFit(lines.slice(0, MAX_HITS), context.budget);
    const summary = plural(shown.length, "line");
    if (shown.length === lines.length) return { text: shown.join("\n") || "No line matches.", details: { summary } };
    const text = `${shown.join("\n")}\n[There are more. Narrow the pattern or path_filter.]`;
    return { text, details: { summary: `over ${summary}` } };
  },
});
