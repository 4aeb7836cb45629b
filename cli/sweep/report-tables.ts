// The page's tables of figures. Their columns are the terminal's, with what only a page can add.

import type { CategoryView, CellKey, CellView, Effect, SweepView } from "../../lib/kinds/sweep/model.js";
import { count, label } from "../render/text.js";
import { type HtmlContent, html, type Markup, note } from "../report/html.js";
import { type HtmlColumn, table } from "../report/table.js";
import {
  accuracyName,
  cellColumns,
  cellName,
  cellsOf,
  ciText,
  dropText,
  effectColumns,
  faultsText,
  isBaseline,
  isCoding,
  legend,
  passColumns,
  percent,
  points,
} from "./wording.js";

/** A longer fleet is given a number, and spelt out once. */
const MAX_FLEET = 32;
/** Categories times cells. */
const MAX_CATEGORY_FIGURES = 2000;
const BAR_PX = 120;

const CELL: HtmlColumn<CellKey> = {
  name: "Cell",
  of: ({ cell }) => html`<a href="#runs" data-cell="${cell}" aria-label="Runs of ${cell}">${cell}</a>`,
};

function longFleets(sweep: SweepView): Map<string, string> {
  const long = new Set(cellsOf(sweep).flatMap(({ fleet }) => (fleet.length > MAX_FLEET ? fleet : [])));
  return new Map([...long].map((fleet, index) => [fleet, `${isCoding(sweep) ? "model" : "fleet"} ${index + 1}`]));
}

function withShortFleets(sweep: SweepView): SweepView {
  const names = longFleets(sweep);
  const short = (fleet: string): string => names.get(fleet) ?? fleet;
  const renamed = <Row extends CellKey>(row: Row): Row => ({ ...row, fleet: short(row.fleet) });
  const effects = sweep.effects.map((row) => ({ ...renamed(row), against: short(row.against) }));
  return { ...sweep, cells: sweep.cells.map(renamed), baselines: sweep.baselines.map(renamed), effects };
}

/** By id, each cell's id and what sets it apart from the others. */
export function cellTitles(full: SweepView): Map<string, string> {
  const sweep = withShortFleets(full);
  const varies = (cells: CellView[], key: keyof CellKey): boolean =>
    new Set(cells.map((cell) => String(cell[key]))).size > 1;
  const [fleets, drops, faults] = (["fleet", "drop", "faults"] as const).map((key) => varies(sweep.cells, key));
  const titleOf = (cell: CellView): string => {
    const conditions = isBaseline(sweep, cell.cell)
      ? [sweep.baselines.length > 1 && cell.fleet]
      : [
          fleets && cell.fleet,
          drops && `${dropText(sweep, cell.cell)} dropped`,
          faults && (cell.faults.length > 0 ? faultsText(cell) : "no faults"),
        ];
    return label(`${cell.cell} ${[cellName(sweep, cell), ...conditions].filter(Boolean).join(", ")}`, 120);
  };
  return new Map(cellsOf(sweep).map((cell) => [cell.cell, titleOf(cell)]));
}

export function cellsSection(full: SweepView): Markup {
  const sweep = withShortFleets(full);
  return html`<h2>Cells</h2>
${table([CELL, ...cellColumns(sweep)], cellsOf(sweep))}
${[...longFleets(full)].map(([fleet, name]) => note(html`<b>${name}</b> is ${label(fleet.replace(/,\s*/g, ", "), 2000)}`))}
${note(`${accuracyName(sweep)} is right runs over N, which counts all that did not error. Its interval is Wilson's,
clustered by ${isCoding(sweep) ? "task" : "question"}. ${legend(sweep)}`)}`;
}

export function effectsSection(full: SweepView): HtmlContent {
  const sweep = withShortFleets(full);
  if (sweep.effects.length === 0) return undefined;
  const reach = sweep.effects.reduce((most, { ci_low, ci_high }) => Math.max(most, -ci_low, ci_high), 0.01);
  const layout: HtmlColumn<Effect>[] = [
    { name: "Cells", of: ({ cell, against_cell }) => `${cell} − ${against_cell}` },
    ...effectColumns(sweep),
    { name: "Worse or better", of: (effect) => intervalBar(effect, reach), width: BAR_PX },
  ];
  return html`<h2>Effects of faults and ${isCoding(sweep) ? "models" : "fleets"}</h2>
${table(layout, sweep.effects)}
${note(`Each row is one cell's accuracy less another's that differs in one thing, on the same questions and repeats. Bars
are 95% intervals, on a scale from ${points(-reach)} to ${points(reach)} points. A filled point's interval excludes zero.
They are not corrected for multiple comparisons.`)}`;
}

function intervalBar({ difference, ci_low, ci_high }: Effect, reach: number): Markup {
  const x = (share: number): string => (BAR_PX / 2 + (share / reach) * (BAR_PX / 2 - 5)).toFixed(1);
  const verdict = ci_high < 0 ? "worse" : ci_low > 0 ? "better" : "unclear";
  return html`<svg class="interval ${verdict}" width="${BAR_PX}" height="18" role="img" aria-label="${verdict}">
<path class="zero" d="M${x(0)} 0v18"/><path d="M${x(ci_low)} 9H${x(ci_high)}"/><circle cx="${x(difference)}" cy="9" r="3.5"/></svg>`;
}

export function passesSection(full: SweepView): HtmlContent {
  const sweep = withShortFleets(full);
  if (sweep.repeats < 2) return undefined;
  return html`<h2>Repeated tries</h2>
${table([CELL, ...passColumns(sweep)], cellsOf(sweep))}
${note("pass@k is the chance that some of k tries at a question are right, and pass^k that all are.")}`;
}

/** Those that the page's table has room for, by name. A link to a category's runs gives its index here. */
export function categoriesOf(sweep: SweepView): string[] {
  return allCategories(sweep).slice(0, Math.ceil(MAX_CATEGORY_FIGURES / cellsOf(sweep).length));
}

function allCategories(sweep: SweepView): string[] {
  const names = new Set(cellsOf(sweep).flatMap(({ categories }) => categories.map(({ category }) => category)));
  return [...names].sort(new Intl.Collator("en").compare);
}

/** A row for each category and a column for each cell, so that cells can be compared at a glance. */
export function categoriesSection(sweep: SweepView): HtmlContent {
  const [shown, total, titles] = [categoriesOf(sweep), allCategories(sweep).length, cellTitles(sweep)];
  if (total === 0) return undefined;
  const layout: HtmlColumn<[number, string]>[] = [
    { name: "Category", of: ([index, name]) => html`<a href="#runs" data-category="${index}">${label(name)}</a>` },
    ...cellsOf(sweep).map((cell) => {
      const figures = new Map(cell.categories.map((each) => [each.category, each]));
      const of = ([, name]: [number, string]): HtmlContent => categoryFigure(cell, figures.get(name));
      return { name: titles.get(cell.cell) ?? cell.cell, of, width: 92 };
    }),
  ];
  return html`<h2>Categories</h2>
${table(layout, [...shown.entries()])}
${note(html`Accuracy, with right runs over N and the 95% interval.
${shown.length < total && `These are the first ${count(shown.length)} of ${count(total)}. categories.csv has them all.`}`)}`;
}

function categoryFigure(cell: CellView, category: CategoryView | undefined): HtmlContent {
  if (!category) return "–";
  const { accuracy, right, n } = category;
  return html`<span class="share" style="--share:${percent(accuracy)}">${percent(accuracy)}</span>
<small>${count(right)}/${count(n)} · <span>${ciText({ ...cell, ...category })}</span></small>`;
}
