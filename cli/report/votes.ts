// A fleet's rounds as a table: what each agent answered, who was dropped, and which faults fired.

import { answerText, plural } from "#engine";
import type { RunEvent } from "../../lib/client/index.js";
import type { Candidate } from "../../lib/kinds/fleet/answers/match.js";
import { faultsOf } from "../../lib/kinds/fleet/faults.js";
import type { FleetSetup, Seat, Submission } from "../../lib/kinds/fleet/model.js";
import { label } from "../render/text.js";
import { type HtmlContent, html, type Markup, note } from "./html.js";
import { breakable, type HtmlColumn, table } from "./table.js";

const MAX_AGENTS = 40;
const MAX_ROUNDS = 12;
const MAX_TALLIED = 5;

interface Round {
  number: number;
  phase: string;
  agents: string[];
  candidates: Candidate[];
  votes: Map<string, Submission>;
  /** By agent, the kind of each fault that it met. */
  faults: Map<string, string[]>;
  closed?: { decision: string; clusters: Candidate[] };
}

/** Folds the events of a run's tree. It has no `setup`, and no markup, unless that run is a fleet. */
export class Votes {
  setup: FleetSetup | undefined;
  private readonly rounds = new Map<number, Round>();
  private readonly seats = new Map<string, Seat>();
  /** By agent, the round in which it went dark. */
  private readonly dropped = new Map<string, number>();

  constructor(private readonly top: string) {}

  apply(event: RunEvent): void {
    if (event.type === "started" && event.spec.seat) this.seats.set(event.run, event.spec.seat);
    const seat = this.seats.get(event.run);
    if (seat) this.applyToSeat(event, seat);
    if (event.run !== this.top) return;
    if (event.type === "started" && event.kind === "fleet") this.setup = event.setup;
    if (event.type === "dropped") this.drop(event.key, event.round);
    if (event.type === "round_started") {
      const { round: number, phase, agents, candidates } = event;
      this.rounds.set(number, { number, phase, agents, candidates, votes: new Map(), faults: new Map() });
    }
    const round = "round" in event ? this.rounds.get(Number(event.round)) : undefined;
    if (event.type === "round_ended") for (const vote of event.submissions) round?.votes.set(vote.agent, vote);
    if (event.type === "round_closed" && round) round.closed = event;
  }

  /** A vote that reads exactly as `expected` does is marked. */
  markup(expected: string): Markup | undefined {
    if (!this.setup || this.rounds.size === 0) return undefined;
    const { agents, faults } = this.setup;
    const all = [...this.rounds.values()];
    const rounds = all.length > MAX_ROUNDS ? all.toSpliced(1, all.length - MAX_ROUNDS) : all;
    const chosenFor = (id: string): string => [...new Set(faultsOf(faults, id).map(({ kind }) => kind))].join(", ");
    const layout: HtmlColumn<FleetSetup["agents"][number]>[] = [
      { name: "Agent", of: (agent) => html`<b>${agent.id}</b> ${breakable(label(agent.label, 60))}` },
      ...(faults.length > 0 ? [{ name: "Chosen for", of: ({ id }: { id: string }) => chosenFor(id) || "–" }] : []),
      ...rounds.map((round) => ({
        name: `Round ${round.number}, ${label(round.phase, 24)}`,
        of: ({ id }: { id: string }) => this.voteOf(round, id, expected),
      })),
    ];
    return html`${table(layout, agents.slice(0, MAX_AGENTS))}
${agents.length > MAX_AGENTS && note(`The first ${MAX_AGENTS} of ${plural(agents.length, "agent")}.`)}
${all.length > MAX_ROUNDS && note(`The first and the last ${MAX_ROUNDS - 1} of ${plural(all.length, "round")}.`)}
${rounds.map(({ number, closed }) => closed && note(html`<b>Round ${number}:</b> ${outcomeOf(closed)}`))}`;
  }

  private applyToSeat(event: RunEvent, { agent, round: number }: Seat): void {
    const round = this.rounds.get(number);
    if (event.type === "submitted") round?.votes.set(agent, event.submission);
    if (event.type === "fault_fired") round?.faults.set(agent, [...(round.faults.get(agent) ?? []), event.kind]);
    if (event.type === "halted" && event.why?.code === "went_dark") this.drop(agent, number);
  }

  /** The fleet and the victim's turn may both record it. */
  private drop(agent: string, round: number): void {
    this.dropped.set(agent, Math.min(round, this.dropped.get(agent) ?? round));
  }

  private voteOf(round: Round, agent: string, expected: string): HtmlContent {
    const vote = round.votes.get(agent);
    const text = vote && voteText(vote, round.candidates);
    const met = round.faults.get(agent) ?? [];
    const faults = [...new Set(met)].map((kind) => `${kind} ×${met.filter((each) => each === kind).length}`);
    const fired = faults.map((fault) => html`<small>${fault}</small>`);
    const dark = this.dropped.get(agent) ?? Infinity;
    if (dark === round.number)
      return html`${text && html`<s>${label(text)}</s> `}<span class="dropped">dropped</span>${fired}`;
    if (text === undefined)
      return html`${dark > round.number && round.agents.includes(agent) ? "no answer" : "–"}${fired}`;
    return html`${text === expected ? html`<span class="right">${label(text)} ✓</span>` : label(text)}${fired}`;
  }
}

function voteText(vote: Submission, candidates: readonly Candidate[]): string {
  const named = (id: string): string => answerText(candidates.find((each) => each.id === id) ?? { value: id });
  if (vote.ranking) return vote.ranking.map(named).join(" > ");
  return vote.tasks ? `assigned ${plural(vote.tasks, "task")}` : answerText(vote);
}

function outcomeOf({ decision, clusters }: NonNullable<Round["closed"]>): string {
  const tally = clusters.slice(0, MAX_TALLIED).map((one) => `“${label(answerText(one), 40)}” ×${one.backers.length}`);
  if (clusters.length > MAX_TALLIED) tally.push("…");
  return [tally.join(", "), label(decision.replaceAll("_", " "))].filter(Boolean).join(" → ");
}
