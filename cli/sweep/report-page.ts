import type { Outlast, RunView } from "../../lib/client/index.js";
import type { SweepView, TrialView } from "../../lib/kinds/sweep/model.js";
import { label } from "../render/text.js";
import { draw, figure } from "../report/chart.js";
import { FILTER_SCRIPT } from "../report/filter.js";
import { html, type Markup, page } from "../report/html.js";
import { costChart, costMeasure, differenceChart, dropoutChart, panelsOf } from "./charts.js";
import { codingCostChart, successChart } from "./coding-charts.js";
import { runsSection } from "./report-runs.js";
import { categoriesSection, cellsSection, effectsSection, passesSection } from "./report-tables.js";
import { caveats, designLine, isCoding } from "./wording.js";

/** The page, and each of its figures as a file. */
export async function sweepPage(
  outlast: Outlast,
  sweep: SweepView & Pick<RunView, "id" | "title" | "created_at">,
  trials: readonly TrialView[],
): Promise<Record<string, string>> {
  const files: Record<string, string> = {};
  const figures = await (isCoding(sweep) ? codingFigures : fleetFigures)(sweep, files);
  const body = html`
${figures}
${cellsSection(sweep)}
${effectsSection(sweep)}
${passesSection(sweep)}
${categoriesSection(sweep)}
${await runsSection(outlast, sweep, trials)}`;
  const heading = { kind: `Sweep ${sweep.id}`, title: label(sweep.title, 200), facts: designLine(sweep) };
  return { "report.html": page({ ...heading, caveats: caveats(sweep) }, body, FILTER_SCRIPT), ...files };
}

/** Each figure is also added to `files`. */
async function fleetFigures(sweep: SweepView, files: Record<string, string>): Promise<Markup> {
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
  return html`<h2>Accuracy and cost</h2>
${panels.length > 0 ? html`<div class="panels">${accuracy}</div>` : html`<p>No run has been scored.</p>`}
${differences.length > 0 && html`<h2>Differences between strategies</h2>${differences}`}`;
}

async function codingFigures(sweep: SweepView, files: Record<string, string>): Promise<Markup> {
  if (!sweep.cells.some(({ n }) => n > 0)) return html`<p>No run has been scored.</p>`;
  const [success, cost] = [await draw(successChart(sweep)), await draw(codingCostChart(sweep))];
  Object.assign(files, { "success.svg": success, "cost.svg": cost });
  return html`<h2>Success and cost</h2>
${figure(success, html`<b>Tasks solved in each cell.</b> Bars are 95% intervals.`, { wide: true })}
<div class="panels">${figure(cost, html`<b>Cost against success.</b> Bars are 95% intervals, and each point is named by its cell.`)}</div>`;
}
