import * as vega from "vega";
import { type Config, compile, type TopLevelSpec } from "vega-lite";
import { type HtmlContent, html, Markup } from "./html.js";

/** Okabe and Ito's colours, which colour-blind readers can tell apart and which show on white and on black. */
export const COLOURS = ["#0a7fc2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#9a8f00"] as const;
export const GREY = "#858c95";
/** The page's text colour in either theme, and black in a file of its own. */
export const INK = "currentColor";

const config: Config = {
  background: "white",
  font: "Helvetica, Arial, sans-serif",
  view: { stroke: null },
  axis: {
    domainColor: INK,
    tickColor: INK,
    labelColor: INK,
    titleColor: INK,
    gridColor: INK,
    gridOpacity: 0.1,
    labelFontSize: 12,
    labelLimit: 320,
    titleFontSize: 13,
    titleFontWeight: "normal",
    titlePadding: 10,
  },
  legend: { orient: "top", title: null, labelColor: INK, labelFontSize: 12, columnPadding: 14, symbolOpacity: 1 },
  title: { color: INK, subtitleColor: GREY, anchor: "start", fontSize: 13, subtitleFontSize: 11, offset: 10 },
  text: { color: INK, fontSize: 11 },
};

// With no canvas to measure on, Vega allows 0.8 em a character, which leaves wide gaps around Helvetica.
const { textMetrics } = vega as unknown as {
  textMetrics: { width(item: { fontSize?: number }, text: unknown): number };
};
textMetrics.width = ({ fontSize = 11 }, text) => String(text).length * fontSize * 0.54;

/** Drawn here and not in the browser, so that a page needs no script and a figure is a file of its own. */
export async function draw(spec: TopLevelSpec): Promise<string> {
  const view = new vega.View(vega.parse(compile(spec, { config }).spec), { renderer: "none" });
  const svg = await view.toSVG();
  view.finalize();
  // A mark's description, which Vega has escaped, becomes its tooltip.
  return svg.replace(/<path (aria-label="([^"<>]*)"[^<>]*)\/>/g, "<path $1><title>$2</title></path>");
}

export function figure(svg: string, caption: HtmlContent, { wide = false } = {}): Markup {
  const chart = html`<div class="scroll"${wide && html` tabindex="0"`}>${new Markup(svg)}</div>`;
  return html`<figure${wide && html` class="wide"`}>${chart}<figcaption>${caption}</figcaption></figure>`;
}
