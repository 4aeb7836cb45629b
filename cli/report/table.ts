import { sumBy } from "#engine";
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
const PAGE_PX = Math.max(...TABLE_WIDTHS);
/** The fewest columns that a table's last part is given. */
const MIN_CARRIED = 4;

interface Measured {
  name: string;
  cells: Markup[];
  style: HtmlContent;
  width: number;
}

/**
 * Columns that the widest page cannot hold go on in another table, which repeats the first. On a page that is too narrow
 * for a table, each of its rows becomes a block of labelled values.
 */
export function table<Row>(layout: readonly HtmlColumn<Row>[], rows: readonly Row[]): Markup {
  const [first, ...rest] = layout.map((column) => measure(column, rows));
  return html`${first && partsOf(rest, PAGE_PX - first.width).map((part) => tableOf([first, ...part], rows.length))}`;
}

function measure<Row>({ name, of, numeric, width }: HtmlColumn<Row>, rows: readonly Row[]): Measured {
  const values = rows.map((row) => of(row));
  const longest = values.reduce((most: number, value) => Math.max(most, lengthOf(html`${value}`)), 0);
  const wraps = !numeric && !width && longest > MAX_UNWRAPPED;
  const characters = Math.max(
    wraps ? MAX_UNWRAPPED : longest,
    ...name.split(/[ @:,/]/).map(({ length }) => length + 1),
  );
  return {
    name,
    cells: values.map((value) => html`${wraps && typeof value === "string" ? breakable(value) : value}`),
    style: numeric ? html` class="number"` : wraps && html` class="prose"`,
    width: (width ?? characters * CHARACTER_PX) + PADDING_PX,
  };
}

/** Lets a name such as `noisy@local:0.7` wrap at its joints. */
export function breakable(text: string): Markup {
  return html`${text.split(/(?<=[@:,/])(?=\S)/).map((part, index) => html`${index > 0 && html`<wbr>`}${part}`)}`;
}

function widthOf(columns: readonly Measured[]): number {
  return sumBy(columns, ({ width }) => width);
}

function partsOf(columns: Measured[], room: number): Measured[][] {
  const fitting = columns.findIndex((_, index) => widthOf(columns.slice(0, index + 1)) > room);
  if (fitting < 0 || columns.length === 1) return [columns];
  const end = Math.max(1, Math.min(fitting, columns.length - MIN_CARRIED));
  return [columns.slice(0, end), ...partsOf(columns.slice(end), room)];
}

function tableOf(columns: readonly Measured[], length: number): Markup {
  const needs = TABLE_WIDTHS.find((width) => width >= widthOf(columns)) ?? PAGE_PX;
  const line = (_: unknown, row: number): Markup =>
    html`<tr>${columns.map(({ name, cells, style }) => html`<td${style} data-name="${name}">${cells[row]}</td>`)}</tr>\n`;
  return html`<div class="table"><table class="needs-${needs}">
<thead><tr>${columns.map(({ name, style }) => html`<th${style}>${breakable(name)}</th>`)}</tr></thead>
<tbody>${Array.from({ length }, line)}</tbody>
</table></div>`;
}

/** Of its longest line. `<small>` begins a line of its own. */
function lengthOf({ source }: Markup): number {
  const lines = source.split("<small").map((line) => line.replace(/^>|<[^>]*>/g, "").replace(/&#\d+;/g, "&"));
  return Math.max(...lines.map(({ length }) => length));
}
