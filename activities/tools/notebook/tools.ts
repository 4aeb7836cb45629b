import { z } from "zod";
import { type Fields, oneLine, plainOutput, plural, ToolError } from "#engine";
import { findOpenFile } from "../files/editor.js";
import { linesThatFit } from "../files/listing.js";
import { applyTextEdits, textEdits } from "../files/replace-text.js";
import { defineFileEdit } from "../files/rewrite.js";
import { isStale, seenAs } from "../files/seen.js";
import { throwNoSuchFile } from "../files/text-file.js";
import { defineTool, type ToolContext, toolGroup } from "../tool.js";
import type { Notebook, NotebookCell } from "./notebook.js";

const path = z.string().regex(/\.ipynb$/i, "Must be a .ipynb file");
const cell_id = z.union([z.string(), z.int()]).transform(String).describe("Its id, or its place from 0");

async function parseNotebook(source: string, path: string): Promise<Notebook> {
  return new (await import("./notebook.js")).Notebook(source, path);
}

/** `seen` is for the result's details. These tools show only parts, so they do not bring a stale view up to date. */
async function read(path: string, context: ToolContext): Promise<{ notebook: Notebook; seen: Fields }> {
  const real = context.roots.readable(path);
  const source = String((await findOpenFile(context, real, path)) ?? throwNoSuchFile(path));
  return {
    notebook: await parseNotebook(source, path),
    seen: isStale(context, real, source) ? {} : seenAs(real, source),
  };
}

const notebookCells = defineTool({
  name: "notebook_cells",
  description: "List a Jupyter notebook's cells: place, id, type and first words.",
  effect: "read",
  input: z.object({ path, start: z.int().min(0).default(0) }),
  async run({ path, start }, context) {
    const { notebook, seen } = await read(path, context);
    const { cells } = notebook;
    const lines = cells
      .slice(start)
      .map((cell) => `${cell.index} ${cell.id} ${cell.cell_type}: ${oneLine(cell.source, 80)}`);
    const shown = linesThatFit(lines, context.budget);
    const note = shown.length < lines.length ? [`[Cut. Continue with start=${start + shown.length}.]`] : [];
    const summary = plural(cells.length, "cell");
    return { text: [...shown, ...note].join("\n") || `${path} has ${summary}.`, details: { summary, ...seen } };
  },
});

const viewCell = defineTool({
  name: "view_cell",
  description: "Read a notebook cell's source and saved output.",
  effect: "read",
  input: z.object({ path, cell_id }),
  async run({ path, cell_id }, context) {
    const { notebook, seen } = await read(path, context);
    const { source, outputs, cell_type } = notebook.cell(cell_id);
    const output = plainOutput(outputs.map(textOf).join("\n"));
    return {
      text: (source || "[Empty]") + (output && `\n\n[Saved output]\n${output}`),
      details: { summary: cell_type, ...seen },
    };
  },
});

function textOf({ text, data = {}, ename, evalue }: NotebookCell["outputs"][number]): string {
  const others = Object.keys(data).filter((type) => type !== "text/plain");
  const parts = [
    text,
    data["text/plain"],
    ename && `${ename}: ${evalue}`,
    others.length > 0 && `[${others.join(", ")}]`,
  ];
  return parts.filter(Boolean).join(" ").trimEnd();
}

const editCell = defineFileEdit({
  name: "edit_cell",
  description: "Replace exact text in a notebook cell's source, as replace_text does in a file. The cell is not run.",
  input: z.object({ path, cell_id, edits: textEdits }),
  async change(source, { path, cell_id, edits }) {
    const notebook = await parseNotebook(source ?? throwNoSuchFile(path), path);
    const cell = notebook.cell(cell_id);
    return notebook.withSource(cell, applyTextEdits(cell.source, edits, `cell ${cell_id}`, "Read it with view_cell."));
  },
});

const addCell = defineFileEdit({
  name: "add_cell",
  description: "Insert a cell into a notebook, which is created if need be.",
  input: z.object({
    path,
    source: z.string(),
    index: z.int().min(-1).default(-1).describe("Its place from 0, or -1 for the end"),
    cell_type: z.enum(["code", "markdown", "raw"]).default("code"),
  }),
  async change(text, { path, source, index, cell_type }) {
    const notebook = await parseNotebook(text ?? "", path);
    const { length } = notebook.cells;
    if (index > length) throw new ToolError(`${path} has ${plural(length, "cell")}, so ${index} is past its end.`);
    return notebook.withCell(index < 0 ? length : index, cell_type, source);
  },
});

export const NOTEBOOK_TOOLS = toolGroup({ needsLargeWindow: true }, [notebookCells, viewCell, editCell, addCell]);
