// The tools of a scan's agents. No other run is offered them.
import { z } from "zod";
import { ToolError } from "../../core/errors.js";
import { codeOfLine } from "../../core/scan/findings.js";
import { SEVERITIES } from "../../core/scan/model.js";
import { redactor } from "../../core/secrets.js";
import { oneLine, plural } from "../../core/text.js";
import { findTextFile, linesOf, missing } from "../files/text-file.js";
import { defineTool, type ToolContext } from "./tool.js";

const LONGEST_MESSAGE = 1000;

const scanners = { effect: "note", offered: () => false } as const;

/** An agent may judge only the findings in the files that it was given. */
function listed({ run }: ToolContext, id: string): string {
  const { open = [] } = run.spec.scanning ?? {};
  if (open.includes(id)) return id;
  throw new ToolError(
    `No finding in your share has the id ${id}. ${open.length > 0 ? `They are ${open.join(", ")}.` : "It has none."}`,
  );
}

export const reportFinding = defineTool({
  ...scanners,
  name: "report_finding",
  description: "Report one problem, at the line that a fix would change.",
  input: z.object({
    path: z.string().min(1),
    line: z.int().min(1),
    severity: z.enum(SEVERITIES),
    message: z.string().trim().min(1).max(LONGEST_MESSAGE).describe("What goes wrong and when, in a sentence or two"),
    id: z.string().optional().describe("Only for an open finding that still holds"),
  }),
  async run({ path, line, severity, message, id }, context) {
    const { roots, run, settings } = context;
    const real = roots.readable(path);
    const shown = roots.shown(real);
    const bytes = shown.startsWith(".git/") ? undefined : findTextFile(real, path);
    const lines = linesOf(String(bytes ?? missing(path))).map(codeOfLine);
    const code = lines[line - 1];
    if (code === undefined)
      throw new ToolError(`${path} has ${plural(lines.length, "line")}, so there is no line ${line}.`);
    if (!code) throw new ToolError(`Line ${line} of ${path} is blank. Name the line that has the problem.`);

    const redact = redactor(settings, run.spec.pass_env);
    const report = {
      path: `${run.spec.scanning?.folder ?? ""}${shown}`,
      line,
      severity,
      message: oneLine(redact(message.toWellFormed()), LONGEST_MESSAGE),
      code: redact(code),
      twins: lines.slice(0, line - 1).filter((other) => other === code).length,
      confirms: id ? listed(context, id) : undefined,
    };
    const details = { summary: `line ${line}, ${severity}` };
    return { text: `Recorded at: ${code}`, details, events: [{ type: "finding_reported", report }] };
  },
});

export const markFixed = defineTool({
  ...scanners,
  name: "mark_fixed",
  description: "Say that an open finding no longer holds.",
  input: z.object({ id: z.string() }),
  run: async ({ id }, context) => ({
    text: "Recorded.",
    events: [{ type: "finding_fixed", fingerprint: listed(context, id) }],
  }),
});
