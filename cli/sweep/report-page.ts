import { plural } from "#engine";
import type { RunView } from "../../lib/client/index.js";
import { countsText } from "../../lib/kinds/fleet/faults.js";
import type { CellView, Grade, SweepView, TrialView } from "../../lib/kinds/sweep/model.js";
import { count, label } from "../render/text.js";
import { draw, figure } from "../report/chart.js";
import { type HtmlColumn, html, type Markup, page, table } from "../report/html.js";
import { costChart, costMeasure, differenceChart, dropoutChart, panelsOf } from "./charts.js";
import {
  categoryColumns,
  categoryRows,
  caveats,
  cellColumns,
  cellName,
  designLine,
  dropText,
  effectColumns,
  isBaseline,
  passColumns,
} from "./wording.js";

/** How many runs a page lists, whatever the size of the sweep. */
const MAX_RUNS = 1500;
const PASS_NOTE = html`<p class="note">pass@k is the chance that some of k tries at a question are right, and pass^k that all are.</p>`;
const GRADES: Grade[] = ["errored", "undecided", "wrong", "right"];

/** The page, and each of its figures as a file. */
export async function sweepPage(
  sweep: SweepView & Pick<RunView, "id" | "title">,
  trials: readonly TrialView[],
): Promise<Record<string, string>> {
  const files: Record<string, string> = {};
  const accuracy: Markup[] = [];
  const differences: Markup[] = [];
  const panels = panelsOf(sweep);
  const inDollars = costMeasure(sweep).field === "mean_cost_usd";
  for (const [index, panel] of panels.entries()) {
    const add = async (name: string, spec: Parameters<typeof draw>[0], caption: Markup): Promise<Markup> => {
      const svg = await draw(spec);
      files[`${name}${index === 0 ? "" : `-${index + 1}`}.svg`] = svg;
      return figure(svg, caption, { wide: name === "differences" });
    };
    const dropout = html`<b>Accuracy against dropout.</b> Bands and bars are 95% intervals. The dashed line is one
agent with no faults. Points are set slightly apart so that ties show.`;
    const cost = html`<b>Cost against accuracy.</b> Bars are 95% intervals, and each number is the agents dropped.
${!inDollars && "The members are free or their price is unknown, so cost is not in dollars."}`;
    const paired = html`<b>Paired differences,</b> on the same questions, repeats and victims, with 95% intervals. A
filled point's interval excludes zero. They are not corrected for multiple comparisons.`;
    accuracy.push(await add("dropout", dropoutChart(sweep, panel), dropout));
    accuracy.push(await add("cost", costChart(sweep, panel), cost));
    if (panel.differences.length > 0) differences.push(await add("differences", differenceChart(sweep, panel), paired));
  }

  const cells = [...sweep.cells, ...sweep.baselines];
  const categories = categoryRows(sweep).sort((a, b) => a.category.localeCompare(b.category, "en"));
  const link: HtmlColumn<CellView> = { name: "", of: ({ cell }) => html`<a href="#${cell}">runs</a>` };
  const body = html`
<h2>Accuracy and cost</h2>
${panels.length > 0 ? html`<div class="panels">${accuracy}</div>` : html`<p>No run has been scored.</p>`}
${differences.length > 0 && html`<h2>Differences between strategies</h2>${differences}`}
<h2>Cells</h2>
${table([...cellColumns(sweep), link], cells)}
<p class="note">Accuracy is right runs over N, which counts right, wrong and undecided ones. Its interval is Wilson's,
clustered by question. Cost, tokens, rounds and time are means per run.</p>
${sweep.effects.length > 0 && html`<h2>Effects of faults and fleets</h2>${table(effectColumns(sweep), sweep.effects)}`}
${sweep.repeats > 1 && html`<h2>Repeated tries</h2>${table(passColumns(sweep), cells)}${PASS_NOTE}`}
${categories.length > 0 && html`<h2>Categories</h2>${table(categoryColumns(sweep), categories.slice(0, MAX_RUNS))}`}
${categories.length > MAX_RUNS && html`<p class="note">categories.csv has the rest.</p>`}
<h2>Single runs</h2>
<p class="note"><code>outlast report RUN</code> draws the timeline of any one of them.</p>
${cells.map((cell) => runsOf(sweep, cell, trials, Math.floor(MAX_RUNS / cells.length)))}`;
  const heading = { kind: `Sweep ${sweep.id}`, title: label(sweep.title, 200), facts: designLine(sweep) };
  return { "report.html": page({ ...heading, caveats: caveats(sweep) }, body), ...files };
}

const RUN_COLUMNS: HtmlColumn<TrialView>[] = [
  { name: "Grade", of: ({ grade }) => html`<span class="${grade}">${grade}</span>` },
  { name: "Question", of: ({ question_text }) => label(question_text, 240), prose: true },
  { name: "Expected", of: ({ expected }) => label(expected), prose: true },
  { name: "Answer", of: ({ answer, cause }) => label([answer, cause].filter(Boolean).join(": "), 160), prose: true },
  { name: "Victims", of: ({ victims }) => label(victims.join(" "), 40) || "–" },
  { name: "Fired", of: ({ faults_fired }) => countsText(faults_fired ?? {}) || "–" },
  { name: "Rounds", of: ({ rounds }) => rounds, numeric: true },
  { name: "Run", of: ({ run }) => html`<code>${run}</code>` },
];

function runsOf(sweep: SweepView, cell: CellView, trials: readonly TrialView[], room: number): Markup {
  const own = trials.filter((trial) => trial.cell === cell.cell);
  const listed = sampleTrials(own, room);
  const condition = [cell.fleet, ...cell.faults];
  if (!isBaseline(sweep, cell.cell)) condition.push(`${dropText(sweep, cell.cell)} dropped`);
  const grades = GRADES.toReversed().flatMap((grade) => (cell[grade] ? `${count(cell[grade])} ${grade}` : []));
  const cut = `${count(listed.length)} of ${plural(own.length, "run")}, some of each grade. trials.csv has them all.`;
  // A link to an element inside a closed <details> opens it.
  return html`<details>
<summary><b>${cellName(sweep, cell)}</b>, ${label(condition.join(", "), 160)} <span>· ${grades.join(", ")}</span></summary>
<div id="${cell.cell}">${listed.length < own.length && html`<p class="note">${cut}</p>`}${table(RUN_COLUMNS, listed)}</div>
</details>\n`;
}

/** Takes from each grade in turn, so that a rare failure is listed among thousands of successes. */
function sampleTrials(trials: readonly TrialView[], room: number): TrialView[] {
  return GRADES.flatMap((grade) =>
    trials.filter((trial) => trial.grade === grade).map((trial, rank) => ({ trial, rank })),
  )
    .sort((a, b) => a.rank - b.rank)
    .slice(0, room)
    .map(({ trial }) => trial)
    .sort((a, b) => GRADES.indexOf(a.grade) - GRADES.indexOf(b.grade) || a.trial - b.trial);
}
