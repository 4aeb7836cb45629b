// A notebook is changed by splicing its text. Written out again, its other cells' numbers and escapes would change.
import { findNodeAtLocation, type Node, parseTree } from "jsonc-parser";
import { z } from "zod";
import { messageOf, oneLine, ToolError } from "#engine";
import { hashOf } from "../../../lib/store/blobs.js";
import { applySplices, plainText } from "../files/splice.js";

const multiline = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join(""))]);
const outputSchema = z.object({
  text: multiline.optional(),
  data: z.looseObject({ "text/plain": multiline.optional() }).optional(),
  ename: z.string().optional(),
  evalue: z.string().optional(),
});
const cellSchema = z.object({
  id: z.string().optional(),
  cell_type: z.string(),
  source: multiline,
  outputs: z.array(outputSchema).default([]),
});
const notebookSchema = z.object({ nbformat: z.literal(4), nbformat_minor: z.int(), cells: z.array(cellSchema) });

const KERNELSPEC = { display_name: "Python 3", language: "python", name: "python3" };
const EMPTY = `${JSON.stringify({ cells: [], metadata: { kernelspec: KERNELSPEC }, nbformat: 4, nbformat_minor: 5 }, null, 1)}\n`;
/** An earlier format allows a cell no id. */
const FIRST_MINOR_WITH_IDS = 5;

export type NotebookCell = z.output<typeof cellSchema> & { id: string; index: number };

export class Notebook {
  /** A cell with no id is identified by its index. */
  readonly cells: NotebookCell[];
  private readonly text: string;
  private readonly hasIds: boolean;

  /** An empty file, as editors create, is a notebook with no cells. */
  constructor(
    private readonly source: string,
    private readonly path: string,
  ) {
    if (!source.trim()) this.source = EMPTY;
    this.text = plainText(this.source);
    const { cells, nbformat_minor } = this.parse();
    this.cells = cells.map((cell, index) => ({ ...cell, id: cell.id ?? String(index), index }));
    this.hasIds = nbformat_minor >= FIRST_MINOR_WITH_IDS;
  }

  cell(id: string): NotebookCell {
    const named = this.cells.filter((cell) => cell.id === id);
    if (named.length > 1)
      throw new ToolError(
        `Several cells have the id ${id}. Name one by its place: ${named.map(({ index }) => index).join(" or ")}.`,
      );
    const found = named[0] ?? (/^\d+$/.test(id) ? this.cells[Number(id)] : undefined);
    if (!found) throw new ToolError(`${this.path} has no cell ${oneLine(id, 80)}. List them with notebook_cells.`);
    return found;
  }

  /** The file's text, with this source for the cell. */
  withSource({ index }: NotebookCell, source: string): string {
    const { offset, length, type } = this.node("cells", index, "source");
    return this.splice(offset, offset + length, this.json(type === "string" ? source : linesOf(source), 3));
  }

  /** The file's text, with a new cell before the one at `index`. */
  withCell(index: number, cell_type: string, source: string): string {
    // Not random: an approval and a repeated attempt must both see the same change.
    const id = this.hasIds ? hashOf(`${index} ${source} ${this.text}`).slice(0, 8) : undefined;
    const [execution_count, outputs] = cell_type === "code" ? [null, []] : [];
    const cell = this.json({ cell_type, execution_count, id, metadata: {}, outputs, source: linesOf(source) }, 2);
    const { offset, length, children = [] } = this.node("cells");
    const [next, last] = [children[index], children.at(-1)];
    if (next) return this.splice(next.offset, next.offset, `${cell},${this.newline(2)}`);
    if (!last) return this.splice(offset, offset + length, `[${this.newline(2)}${cell}${this.newline(1)}]`);
    const end = last.offset + last.length;
    return this.splice(end, end, `,${this.newline(2)}${cell}`);
  }

  private parse(): z.output<typeof notebookSchema> {
    try {
      return notebookSchema.parse(JSON.parse(this.text));
    } catch (error) {
      const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
      throw new ToolError(`${this.path} is not a Jupyter notebook in format 4: ${oneLine(cause, 200)}`);
    }
  }

  private node(...path: Array<string | number>): Node {
    return findNodeAtLocation(parseTree(this.text) as Node, path) as Node;
  }

  private get indent(): string {
    return /^\s*\{\n([ \t]+)/.exec(this.text)?.[1] ?? "";
  }

  private newline(depth: number): string {
    return this.indent && `\n${this.indent.repeat(depth)}`;
  }

  private json(value: unknown, depth: number): string {
    return JSON.stringify(value, null, this.indent).replaceAll("\n", this.newline(depth));
  }

  private splice(from: number, to: number, text: string): string {
    return applySplices(this.source, [{ from, to, text }]);
  }
}

function linesOf(source: string): string[] {
  return source ? source.toWellFormed().split(/(?<=\n)/) : [];
}
