// The tools of a scan's reviewers. No other run is offered them, except that verifiers may see old files.
import { readFileSync, statSync } from "node:fs";
import { z } from "zod";
import { callId, callsOf, type Fields, type Journaled, oneLine, plural, redactor, ToolError } from "#engine";
import { CATEGORIES, codeOfLine, FINISH_REVIEW, quotes, SEVERITIES } from "../../lib/kinds/scan/model.js";
import { gitWith } from "../../lib/system/git.js";
import { linesThatFit } from "../tools/files/listing.js";
import { MAX_FILE_BYTES, throwNoSuchFile } from "../tools/files/text-file.js";
import { defineTool, type ToolContext } from "../tools/tool.js";
import { sourceLines } from "./content.js";

const MAX_MESSAGE_LENGTH = 1000;
const ROOM_FOR_NOTE = 100;

const reviewers = { effect: "note", offered: () => false } as const;

/** A reviewer may judge only the findings in the files that it was given. */
function requireListed({ run }: ToolContext, id: string): string {
  const { open = [] } = run.spec.scanning ?? {};
  if (open.includes(id)) return id;
  throw new ToolError(
    `No finding in your share has the id ${id}. ${open.length > 0 ? `They are ${open.join(", ")}.` : "It has none."}`,
  );
}

export const reportFinding = defineTool({
  ...reviewers,
  name: "report_finding",
  description: "Report one problem, at the line that a fix would change.",
  input: z.object({
    path: z.string().min(1),
    line: z.int().min(1),
    code: z.string().describe("That line's text, without its number. Of a long line, the part at fault"),
    severity: z.enum(SEVERITIES),
    message: z
      .string()
      .trim()
      .min(1)
      .max(MAX_MESSAGE_LENGTH)
      .describe("What goes wrong and when, in a sentence or two"),
    category: z.enum(CATEGORIES).optional().catch(undefined),
    id: z.string().optional().describe("Only for an open finding that still holds"),
  }),
  async run({ path, line, code: quote, severity, message, category, id }, context) {
    const { roots, run, settings } = context;
    const real = roots.readable(path);
    const shown = roots.shown(real);
    const found = shown.startsWith(".git/") ? undefined : statSync(real, { throwIfNoEntry: false });
    if (!found?.isFile()) throwNoSuchFile(path);
    if (found.size > MAX_FILE_BYTES) throw new ToolError(`${path} is over 2 MB.`);
    const lines = sourceLines(readFileSync(real));
    const redact = redactor(settings, run.spec.pass_env);
    const text = lines[line - 1];
    if (text === undefined || !(quotes(quote, text) || quotes(quote, redact(text))))
      throw new ToolError(misquoted(path, line, quote, lines));

    const code = codeOfLine(text);
    const report = {
      path: `${run.spec.scanning?.folder ?? ""}${shown}`,
      line,
      severity,
      category,
      message: oneLine(redact(message.toWellFormed()), MAX_MESSAGE_LENGTH),
      code: codeOfLine(redact(text)),
      twins: lines.slice(0, line - 1).filter((other) => codeOfLine(other) === code).length,
      confirms: id ? requireListed(context, id) : undefined,
    };
    const details = { summary: `line ${line}, ${severity}` };
    return { text: "Recorded.", details, events: [{ type: "finding_reported", report }] };
  },
});

function misquoted(path: string, line: number, quote: string, lines: readonly string[]): string {
  const problem =
    line > lines.length
      ? `${path} has ${plural(lines.length, "line")}, so there is no line ${line}.`
      : `code does not quote line ${line} of ${path}.`;
  const elsewhere = lines.flatMap((text, index) => (quotes(quote, text) ? index + 1 : [])).slice(0, 5);
  const hint = elsewhere.length > 0 ? `That code is on line ${elsewhere.join(", ")}.` : "Copy the whole line exactly.";
  return `${problem} ${hint} Nothing was recorded, so report it again.`;
}

export const viewOldFile = defineTool({
  ...reviewers,
  effect: "read",
  name: "view_old_file",
  description: "Read a file as it was before the change, by the path that it had then.",
  input: z.object({ path: z.string().min(1), start: z.int().min(0).optional().describe("First line, from 1") }),
  async run({ path, start }, { roots, run, env, signal, budget }) {
    const { from } = run.spec.scanning ?? {};
    if (!from) throw new ToolError("This scan reads the whole repository, so no file has an earlier version.");
    const name = `${from}:./${roots.shown(roots.readable(path))}`;
    const bytes = await gitWith(env)(roots.first, ["cat-file", "blob", name], {
      signal,
      maxBuffer: MAX_FILE_BYTES,
    }).catch(({ code }) => {
      throw new ToolError(
        code === "ENOBUFS" ? `${path} was over 2 MB.` : `There was no file ${path} before the change.`,
      );
    });
    const lines = sourceLines(bytes).map((text, index) => `${index + 1}|${text}`);
    const first = start || 1;
    if (first > lines.length) return { text: `${path} had ${plural(lines.length, "line")}.` };
    const shown = linesThatFit(lines.slice(first - 1), budget - ROOM_FOR_NOTE);
    const next = first + shown.length;
    const note = next > lines.length ? [] : [`[It had ${lines.length} lines. Continue with start=${next}.]`];
    return { text: [...shown, ...note].join("\n") };
  },
});

export const markFixed = defineTool({
  ...reviewers,
  name: "mark_fixed",
  description: "Say that the change has fixed an open finding.",
  input: z.object({ id: z.string() }),
  async run({ id }, context) {
    if (!context.run.spec.scanning?.edited?.includes(requireListed(context, id)))
      throw new ToolError("Its file has not changed since it was reported, so it stays open.");
    return { text: "Recorded.", events: [{ type: "finding_fixed", fingerprint: id }] };
  },
});

export const finishReview = defineTool({
  ...reviewers,
  name: FINISH_REVIEW,
  description: "End your review, once you have read all of your share and reported each problem with report_finding.",
  input: z.object({
    summary: z.string().trim().min(1).describe("What you checked, in a sentence"),
    withdraw_refused: z
      .boolean()
      .optional()
      .describe("The reports that were refused, and not made again, were mistaken"),
  }),
  async run({ summary, withdraw_refused }, { store: { journal }, run, call }) {
    const reply = await journal.find(run.id, "reply", run.steps);
    const calls = callsOf(reply?.parts ?? []).map((_, index) => callId(run.steps, index));
    // No call is made after this one, so a report that follows it would be lost.
    if (calls.at(-1) !== call) throw new ToolError(`${FINISH_REVIEW} must be your last call. Call it again.`);

    const reports = (await journal.all(run.id, "result")).filter(({ tool }) => tool === reportFinding.name);
    if (reports.some((report) => report.error && calls.includes(report.call)))
      throw new ToolError("A report in this reply was refused. Correct it, and then finish.");
    if (reports.length > 0 && reports.every(({ error }) => error))
      throw new ToolError(
        "Every report of yours was refused, so this review does not count. Correct them. If they were mistaken, say so and make no call: the share will be reviewed again.",
      );
    const [lost] = withdraw_refused ? [] : uncorrected(reports, await journal.all(run.id, "reply"));
    if (lost)
      throw new ToolError(
        `Your report of "${oneLine(String(lost.message), 100)}" was refused, and would be lost. Correct it, or finish with withdraw_refused.`,
      );
    const submission = { agent: run.id, value: oneLine(summary.toWellFormed(), MAX_MESSAGE_LENGTH) };
    return { text: "Recorded. Your review is over.", events: [{ type: "submitted", submission }] };
  },
});

/** The arguments of each refused report that no later one repeats, in its words, its code or its place. */
function uncorrected(results: Array<Journaled<"result">>, replies: Array<Journaled<"reply">>): Fields[] {
  const args = new Map(
    replies.flatMap(({ step, parts }) => callsOf(parts).map((part, index) => [callId(step, index), part.args])),
  );
  const made = results.map(({ call, error }) => ({ error, args: args.get(call) ?? {} }));
  const isSame = (one: Fields, other: Fields): boolean =>
    one.message === other.message ||
    (one.path === other.path && ["code", "line", "severity"].some((name) => one[name] === other[name]));
  return made
    .filter(
      (each, index) => each.error && !made.slice(index).some((later) => !later.error && isSame(each.args, later.args)),
    )
    .map((each) => each.args);
}
