import type { Column } from "../render/text.js";
import { type HtmlContent, html, type Markup } from "./html.js";
import { TABLE_WIDTHS } from "./stylesheet.js";

export type HtmlColumn<Row> = Omit<Column<Row>, "of"> & {
  of(row: Row): HtmlContent;
  /** In pixels, for a column whose text does not show how much room it needs. */
  width?: number;
};

/** A column with a longer text than this wraps. */
const MAX_UNWRAPPED = 18;
const CHARACTER_PX = 7;
const PADDING_PX = 14;

/** Where the page is too narrow for its columns, each row becomes a block of labelled values. */
export function table<Row>(layout: readonly HtmlColumn<Row>[], rows: readonly Row[]): Markup {
  const columns = layout.map(({ name, of, numeric, width }) => {
    const cells = rows.map((row) => html`${of(row)}`);
    const longest = cells.reduce((most, cell) => Math.max(most, lengthOf(cell)), 0);
    const wraps = !numeric && !width && longest > MAX_UNWRAPPED;
    const characters = Math.max(wraps ? MAX_UNWRAPPED : longest, ...name.split(" ").map(({ length }) => length + 1));
    const style = numeric ? html` class="number"` : wraps && html` class="prose"`;
    return { name, cells, style, width: (width ?? characters * CHARACTER_PX) + PADDING_PX };
  });
  const needed = columns.reduce((sum, { width }) => sum + width, 0);
  const line = (_: Row, index: number): Markup =>
    html`<tr>${columns.map(({ name, cells, style }) => html`<td${style} data-name="${name}">${cells[index]}</td>`)}</tr>\n`;
  return html`<div class="table"><table class="needs-${TABLE_WIDTHS.find((width) => width >= needed) ?? TABLE_WIDTHS.at(-1)}">
<thead><tr>${columns.map(({ name, style }) => html`<th${style}>${name}</th>`)}</tr></thead>
<tbody>${rows.map(line)}</tbody>
</table></div>`;
}

/** Of its longest line. `<small>` begins a line of its own. */
function lengthOf({ source }: Markup): number {
  const lines = source.split("<small").map((line) => line.replace(/^>|<[^>]*>/g, "").replace(/&#\d+;/g, "&"));
  return Math.max(...lines.map(({ length }) => length));
}
