import { statSync } from "node:fs";
import { z } from "zod";
import { plural, type Redactor, ToolError } from "#engine";
import { defineTool, searchText, type ToolContext, type ToolResult } from "../tool.js";
import { MAX_LISTED, pathMatcher } from "./listing.js";
import { countLines, type FoundLine, filesIn, findLines, type Haystack, outermost } from "./ripgrep.js";
import { redactorFor, storedResult } from "./stored-result.js";

const MAX_LINE_CHARACTERS = 300;
const NARROW = "Narrow the pattern or path.";
const CAPPED = `There are more than those. ${NARROW}`;
const MORE = `[${CAPPED}]`;
const lineCount = z.int().min(0).optional();

interface Search {
  flags: string[];
  where: Haystack;
  limit: number;
  /** How a file is shown, or undefined if it is left out. */
  nameOf(real: string): string | undefined;
}

export const grep = defineTool({
  name: "grep",
  description: "Find the lines that match a pattern, in files that git does not ignore.",
  effect: "read",
  input: z.object({
    pattern: searchText,
    path: z.string().optional().describe("A file, a folder, or the handle of a cut result"),
    path_filter: z.string().max(1000).optional().describe("A glob such as *.{ts,tsx}, or part of a path"),
    output: z.enum(["lines", "files", "count"]).default("lines"),
    context: lineCount.describe("Lines around each match"),
    before: lineCount,
    after: lineCount,
    limit: z.int().min(1).default(100),
    regex: z.boolean().default(true),
    ignore_case: z.boolean().default(false),
  }),
  async run(args, context) {
    const { pattern, path, path_filter, output, regex, ignore_case, limit } = args;
    const { before = args.context ?? 0, after = args.context ?? 0 } = args;
    const flags = [regex ? "--engine=auto" : "--fixed-strings", ignore_case ? "--ignore-case" : "--case-sensitive"];
    const where = await haystackOf(path, context);
    if (!where.paths && path_filter) throw new ToolError("A handle has no paths to filter. Leave out path_filter.");
    const nameOf = where.paths ? fileNamer(path_filter, context) : () => "";
    const search = { flags: [...flags, "--regexp", pattern], where, limit, nameOf };

    const found =
      output === "lines" ? matchingLines(search, before, after, context) : matchingFiles(search, output, context);
    const result = await found.catch((error: unknown) => {
      if (!(error instanceof ToolError)) throw error;
      throw new ToolError(
        `${error.message}\nCorrect the pattern, or set regex to false. A match lies within one line.`,
      );
    });
    if (result) return result;
    const keptNone = path_filter && !(await keepsAnyFile(search, context));
    const text = keptNone
      ? `path_filter ${path_filter} kept no file, so nothing was searched. Change it, or leave it out.`
      : "No line matches.";
    return { text, details: { summary: plural(0, output === "lines" ? "line" : "file") } };
  },
});

async function haystackOf(path: string | undefined, context: ToolContext): Promise<Haystack> {
  if (!path) return { paths: outermost(context.roots) };
  const text = await storedResult(context, path);
  if (text !== undefined) return { text };
  const real = context.roots.searchable(path);
  const found = statSync(real, { throwIfNoEntry: false });
  if (found?.isFile() || found?.isDirectory()) return { paths: [real] };
  throw new ToolError(`There is no file or folder ${path}. Find it with ls, or give a glob as path_filter.`);
}

function fileNamer(filter: string | undefined, { roots }: ToolContext): Search["nameOf"] {
  // Models often give a whole path where a part of one is asked for.
  const matches = pathMatcher((filter ?? "").replace(`${roots.first}/`, "").replace(/^(\.(\/|$)|\/(?=.*\*))/, ""));
  let last: { real: string; name?: string } | undefined;
  return (real) => {
    if (last?.real !== real)
      last = { real, name: !roots.hides(real) && matches(roots.shown(real)) ? roots.shown(real) : undefined };
    return last.name;
  };
}

async function keepsAnyFile({ where, nameOf }: Search, { signal }: ToolContext): Promise<boolean> {
  for await (const real of filesIn(where.paths ?? [], [], signal)) if (nameOf(real) !== undefined) return true;
  return false;
}

/** As grep prints them: `path:12: match`, `path-13- beside it`, and `--` between groups. A handle's have no path. */
async function matchingLines(
  { flags, where, limit, nameOf }: Search,
  before: number,
  after: number,
  context: ToolContext,
): Promise<ToolResult | undefined> {
  let redact: Redactor | undefined;
  const lines: string[] = [];
  let matches = 0;
  let shown = Infinity;
  let previous: FoundLine | undefined;
  for await (const found of findLines([...flags, `-B${before}`, `-A${after}`], where, context.signal)) {
    const name = nameOf(found.path);
    if (name === undefined) continue;
    const isApart = previous && (previous.path !== found.path || previous.line + 1 !== found.line);
    const isMatch = found.offset !== undefined;
    if (matches >= limit && (isMatch || isApart)) shown = Math.min(shown, lines.length);
    matches += Number(isMatch);
    if (lines.length >= MAX_LISTED) {
      lines.push(MORE);
      break;
    }
    if (isApart && before + after > 0) lines.push("--");
    const mark = isMatch ? ":" : "-";
    if (found.text.length > MAX_LINE_CHARACTERS) {
      redact ??= redactorFor(context);
      found.text = excerpt(found, redact);
    }
    lines.push(`${name && name + mark}${found.line}${mark} ${found.text}`);
    previous = found;
  }
  if (lines.length === 0) return undefined;
  const isCapped = lines.at(-1) === MORE;
  const summary = `${isCapped ? "at least " : ""}${plural(matches, "line")}`;
  return {
    text: lines.join("\n"),
    listing: { lines: shown, advice: isCapped ? CAPPED : NARROW },
    details: { summary },
  };
}

/** The part of a long line around its first match, and the column at which that begins. */
function excerpt({ text, offset = 0 }: FoundLine, redact: Redactor): string {
  const line = redact(text);
  const at = line === text ? offset : redact(text.slice(0, offset)).length;
  const from = Math.max(0, Math.min(at - MAX_LINE_CHARACTERS / 3, line.length - MAX_LINE_CHARACTERS));
  const to = from + MAX_LINE_CHARACTERS;
  return `${from > 0 ? `[column ${from + 1}] …` : ""}${line.slice(from, to)}${to < line.length ? "…" : ""}`;
}

async function matchingFiles(
  { flags, where, limit, nameOf }: Search,
  output: "files" | "count",
  { signal }: ToolContext,
): Promise<ToolResult | undefined> {
  const lines: string[] = [];
  let files = 0;
  let total = 0;
  for await (const [real, count] of countLines(flags, where, signal)) {
    const name = nameOf(real);
    if (name === undefined) continue;
    total += count;
    if (++files <= MAX_LISTED) lines.push(output === "count" ? `${name}: ${count}` : name);
  }
  if (files === 0) return undefined;
  if (!where.paths) return { text: `${plural(total, "matching line")}.`, details: { summary: plural(total, "line") } };
  const heading = output === "count" ? [`${plural(total, "matching line")} in ${plural(files, "file")}.`] : [];
  return {
    text: [...heading, ...lines, ...(files > MAX_LISTED ? [MORE] : [])].join("\n"),
    listing: { lines: heading.length + limit, advice: files > MAX_LISTED ? CAPPED : NARROW },
    details: { summary: plural(files, "file") },
  };
}
