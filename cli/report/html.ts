import type { Column } from "../render/text.js";
import { STYLE } from "./stylesheet.js";

/** Markup that is safe as it stands. Anything else that `html` is given is text. */
export class Markup {
  constructor(readonly source: string) {}
}

export type HtmlContent = Markup | string | number | false | null | undefined | readonly HtmlContent[];

export const GENERATOR = '<meta name="generator" content="Outlast report">';

export function html(parts: TemplateStringsArray, ...values: HtmlContent[]): Markup {
  return new Markup(String.raw({ raw: parts }, ...values.map(sourceOf)));
}

function sourceOf(value: HtmlContent): string {
  if (value instanceof Markup) return value.source;
  if (Array.isArray(value)) return value.map(sourceOf).join("");
  return value || value === 0 ? String(value).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`) : "";
}

interface Heading {
  kind: string;
  title: string;
  facts: string;
  caveats: string[];
}

/** The page has no script, and its policy forbids any, as it does every request. */
export function page({ kind, title, facts, caveats }: Heading, body: Markup): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
${new Markup(GENERATOR)}
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<header>
<p class="kind">${kind}</p>
<h1>${title}</h1>
<p class="facts">${facts}</p>
${caveats.map((caveat) => html`<p class="caveat">${caveat}</p>`)}
</header>
<main>${body}</main>
</body>
</html>
`.source;
}

export type HtmlColumn<Row> = Omit<Column<Row>, "of"> & { of(row: Row): HtmlContent; prose?: boolean };

export function table<Row>(layout: HtmlColumn<Row>[], rows: readonly Row[]): Markup {
  const style = ({ numeric, prose }: HtmlColumn<Row>): HtmlContent =>
    numeric ? html` class="number"` : prose && html` class="prose"`;
  const line = (row: Row): Markup =>
    html`<tr>${layout.map((column) => html`<td${style(column)}>${column.of(row)}</td>`)}</tr>\n`;
  return html`<div class="scroll" tabindex="0"><table>
<thead><tr>${layout.map((column) => html`<th${style(column)}>${column.name}</th>`)}</tr></thead>
<tbody>${rows.map(line)}</tbody>
</table></div>`;
}
