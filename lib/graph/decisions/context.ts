import type { Graph } from "../graph.js";
import { type Answer, DEFAULT_BUDGET, fitsIn, tokensOf, within } from "../search/answer.js";
import type { Corpus } from "../search/corpus.js";
import { type Found, type QueryOptions, query } from "../search/query.js";
import type { Decision } from "./decision.js";
import { DecisionLog } from "./log.js";
import { decisionLine } from "./text.js";

type Decided<Data> = Answer<Data & { decisions: Decision[] }>;

const SUMMARY_BUDGET = 130;
const MOST_IN_SUMMARY = 5;
const MOST_IN_QUERY = 3;
const QUERY_SHARE = 0.25;

/** A summary, then the branch's latest active decisions. */
export async function withDecisions<Data>(
  graph: Graph,
  summary: Answer<Data>,
  branch?: string,
): Promise<Decided<Data>> {
  const active = await new DecisionLog(graph).list({ branch });
  const decisions = active.slice(0, MOST_IN_SUMMARY);
  const section = within(SUMMARY_BUDGET, ["Decisions, newest first:", ...active.map(indented)]);
  return {
    text: active.length > 0 ? `${summary.text}\n${section}` : summary.text,
    data: { ...summary.data, decisions },
  };
}

/** A query's answer, then the active decisions that match the question, all within the one budget. */
export async function queryWithDecisions(
  graph: Graph,
  corpus: Corpus,
  question: string,
  { branch, budget = DEFAULT_BUDGET, depth }: QueryOptions & { branch?: string },
): Promise<Decided<Found>> {
  const matches = await new DecisionLog(graph).list({ branch, search: question, status: "active" });
  const section = (shown: Decision[]): string[] => (shown.length > 0 ? ["", "Decisions:", ...shown.map(indented)] : []);
  const decisions = matches
    .slice(0, MOST_IN_QUERY)
    .filter((_, index, best) => fitsIn(budget * QUERY_SHARE, section(best.slice(0, index + 1))));
  const lines = section(decisions);
  const spent = Math.ceil(tokensOf(lines));
  const { text, data } = await query(corpus, question, { budget: budget - spent, depth });
  return { text: [text, ...lines].join("\n"), data: { ...data, decisions } };
}

function indented(decision: Decision): string {
  return `  ${decisionLine(decision)}`;
}
