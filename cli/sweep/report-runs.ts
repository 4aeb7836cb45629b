// The page's list of single runs, whose size is bounded whatever the size of the sweep.

import { OutlastError, plural } from "#engine";
import type { Outlast, RunView } from "../../lib/client/index.js";
import type { Grade, SweepView, TrialView } from "../../lib/kinds/sweep/model.js";
import { count, label } from "../render/text.js";
import { type Facet, filteredList } from "../report/filter.js";
import { type HtmlContent, html, type Markup, note } from "../report/html.js";
import { MAX_TRANSCRIPTS } from "../report/transcripts.js";
import { openedRun, scoredRun } from "./report-opened.js";
import { inFairOrder } from "./report-sample.js";
import { categoriesOf, cellTitles } from "./report-tables.js";
import { isCoding } from "./wording.js";

const MAX_LISTED = 2000;
/** Runs' journals are read until there are this many, or they fill this much of the page. */
const MAX_OPENED = { runs: 1000, bytes: 6_000_000 };
const GRADES: Grade[] = ["errored", "undecided", "wrong", "right"];

type Sweep = SweepView & Pick<RunView, "id" | "created_at">;

export async function runsSection(outlast: Outlast, sweep: Sweep, trials: readonly TrialView[]): Promise<HtmlContent> {
  if (trials.length === 0) return undefined;
  const listed = inFairOrder(trials).slice(0, MAX_LISTED);
  const failures = inFairOrder(listed.filter(({ grade }) => grade !== "right"));
  const isRemoved = await isSourceRemoved(outlast, sweep);
  const opened = await openRuns(outlast, isRemoved ? [] : failures);

  const [titles, categories] = [cellTitles(sweep), categoriesOf(sweep)];
  // The table's categories come first, since its links name them by number.
  const numbers = new Map(
    [...new Set([...categories, ...listed.map(({ category }) => category)])].map((name, index) => [name, index]),
  );
  const facets: Facet[] = [
    { key: "grade", name: "Grade", options: GRADES.map((grade) => ({ value: grade, text: grade })) },
    { key: "cell", name: "Cell", options: [...titles].map(([value, text]) => ({ value, text })) },
    {
      key: "category",
      name: "Category",
      options: [...numbers].map(([name, value]) => ({ value, text: label(name ?? "(none)", 40) })),
    },
  ];
  const items = listed
    .toSorted((a, b) => GRADES.indexOf(a.grade) - GRADES.indexOf(b.grade) || a.trial - b.trial)
    .map((trial) => {
      const keys = html`data-grade="${trial.grade}" data-cell="${trial.cell}" data-category="${numbers.get(trial.category)}"`;
      const row = rowOf(trial, titles.get(trial.cell));
      if (trial.grade === "right") return html`<div ${keys}><div class="run">${row}</div></div>\n`;
      const body = opened.get(trial) ?? scoredRun(trial, { isRemoved: isRemoved || opened.has(trial) });
      return html`<details ${keys}><summary class="run">${row}</summary><div class="opened">${body}</div></details>\n`;
    });

  const notes = [
    listed.length < trials.length &&
      `${count(listed.length)} of ${plural(trials.length, "run")} are listed, taken in turn from each cell, grade and category, so their counts are not rates. trials.csv has them all.`,
    isRemoved &&
      `The runs were those of sweep ${label(sweep.rescores ?? "")}, which has been removed, with its votes and transcripts.`,
    !isRemoved &&
      opened.size < failures.length &&
      `Of the ${count(failures.length)} listed that are not right, ${count(opened.size)} open in full, shared evenly among the cells.`,
    opened.size > 0 &&
      `A run that is not right opens to what happened in it, with up to ${count(MAX_TRANSCRIPTS)} characters of transcript.`,
    !isRemoved &&
      html`For any run, <code>outlast logs RUN --full</code> prints its transcript, and <code>outlast report RUN</code> draws its timeline.`,
  ];
  const names = isCoding(sweep) ? ["Task", "Steps", "Outcome"] : ["Question", "Expected", "Answer"];
  const heading = html`<div class="run heading" aria-hidden="true"><span>Grade</span>${names.map((name) => html`<span>${name}</span>`)}</div>`;
  return html`<h2 id="runs">Single runs</h2>
${note(notes.map((text) => text && html`${text} `))}
${filteredList(facets, heading, items)}`;
}

function rowOf(trial: TrialView, cell: string | undefined): Markup {
  const { grade, question_text, question_id, category, expected, answer, cause, run, steps } = trial;
  const about = [cell, category && label(category, 40), question_id && `#${label(question_id, 40)}`].filter(Boolean);
  return html`<span class="${grade}">${grade}</span>
<span>${label(question_text, 180)} <small>${about.join(" · ")} · <code>${run}</code></small></span>
<span data-name="${steps === undefined ? "Expected" : "Steps"}">${steps ?? label(expected, 60)}</span>
<span data-name="${steps === undefined ? "Answer" : "Outcome"}">${label(answer ?? "–", 60)} ${cause && html`<small>${label(cause, 100)}</small>`}</span>`;
}

/** A run that has been removed is there with no markup. */
async function openRuns(outlast: Outlast, trials: readonly TrialView[]): Promise<Map<TrialView, Markup | undefined>> {
  const opened = new Map<TrialView, Markup | undefined>();
  let bytes = 0;
  for (const trial of trials.slice(0, MAX_OPENED.runs)) {
    if (bytes >= MAX_OPENED.bytes) break;
    const markup = await openedRun(outlast, trial);
    opened.set(trial, markup);
    bytes += Buffer.byteLength(markup?.source ?? "");
  }
  return opened;
}

/** A later sweep may have taken the id of the one that was rescored, and its runs must not pass for the first one's. */
async function isSourceRemoved({ runs }: Outlast, { rescores, created_at }: Sweep): Promise<boolean> {
  if (!rescores) return false;
  try {
    const source = await runs.get(rescores);
    return source.id !== rescores || source.created_at > created_at;
  } catch (error) {
    if (error instanceof OutlastError) return true;
    throw error;
  }
}
