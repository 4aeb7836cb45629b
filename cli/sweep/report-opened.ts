// What a run that is not right opens to.

import { clip, formatCost, formatDuration, OutlastError, printable } from "#engine";
import type { Outlast } from "../../lib/client/index.js";
import { countsText } from "../../lib/kinds/fleet/faults.js";
import type { TrialView } from "../../lib/kinds/sweep/model.js";
import { type Column, count, label } from "../render/text.js";
import { type HtmlContent, html, type Markup, note } from "../report/html.js";
import { Transcripts } from "../report/transcripts.js";
import { Votes } from "../report/votes.js";

/** In characters. A run whose journal is not read is given less, since no budget limits how many there are. */
const MAX_TEXT = { read: 4000, unread: 600 };

/** A fact with no text is left out. */
const FACTS: Column<TrialView>[] = [
  { name: "Expected", of: ({ expected }) => expected },
  {
    name: "Answer",
    of: ({ answer, tie }) => (answer && tie ? `${answer} (a tie, decided by the seed)` : (answer ?? "")),
  },
  { name: "Cause", of: ({ cause }) => cause ?? "" },
  { name: "Repeated effects", of: ({ repeated_effects }) => (repeated_effects ? count(repeated_effects) : "") },
  { name: "Dropped", of: ({ dropped }) => dropped?.join(", ") ?? "" },
  { name: "Faults fired", of: ({ faults_fired }) => countsText(faults_fired ?? {}) },
  {
    name: "Spent",
    of: ({ cost_usd, tokens, ms }) =>
      [cost_usd && formatCost(cost_usd), `${count(tokens)} tokens`, formatDuration(ms)].filter(Boolean).join(" · "),
  },
];

/** With its votes, if it is a fleet, and the turns at or under it. Undefined if the run has been removed. */
export async function openedRun({ runs }: Outlast, trial: TrialView): Promise<Markup | undefined> {
  const [votes, transcripts] = [new Votes(trial.run), new Transcripts(trial.run)];
  try {
    for await (const event of runs.events(trial.run, { tree: true })) {
      votes.apply(event);
      transcripts.apply(event);
    }
  } catch (error) {
    if (error instanceof OutlastError) return undefined;
    throw error;
  }
  const section = (title: string, body: Markup | undefined): HtmlContent => body && html`<h4>${title}</h4>${body}`;
  const members = new Map(votes.setup?.agents.map((agent) => [agent.id, agent.label]));
  return html`${factsOf(trial, votes.setup?.question ?? trial.question_text, MAX_TEXT.read)}
${section("Votes", votes.markup(trial.expected))}
${section("Transcripts", transcripts.markup(members))}
${note(html`To see more: ${commandFor(trial)}`)}`;
}

/** Only what the sweep itself keeps of the run. */
export function scoredRun(trial: TrialView, { isRemoved }: { isRemoved: boolean }): Markup {
  const answers = trial.answers?.map((answer, index) => `a${index}: ${label(answer ?? "–", 40)}`).join(" · ") ?? "";
  const last = { name: "Last answers", of: () => answers };
  return html`${factsOf(trial, trial.question_text, MAX_TEXT.unread, FACTS.toSpliced(2, 0, last))}
${note(isRemoved ? "The run has been removed." : html`There was no room for the rest. To see it: ${commandFor(trial)}`)}`;
}

function commandFor({ run }: TrialView): Markup {
  return html`<code class="command">outlast logs ${run} --full</code>`;
}

function factsOf(trial: TrialView, question: string, limit: number, facts = FACTS): Markup {
  const texts = [
    { name: trial.model ? "Task" : "Question", text: question },
    ...facts.map(({ name, of }) => ({ name, text: of(trial) })),
  ];
  return html`<dl>${texts.map(({ name, text }) => text && html`<dt>${name}</dt><dd>${clip(printable(text), limit)}</dd>`)}</dl>`;
}
