import type { Graph } from "../graph.js";
import { DEFAULT_BUDGET, fitsIn, type GraphAnswer, joinWithinBudget, tokensInLines } from "../search/answer.js";
import { type QueryOptions, type QueryResults, query } from "../search/query.js";
import type { Corpus } from "../search/rank.js";
import { type Decision, decisionLine } from "./decision.js";
import { DecisionLog } from "./log.js";

type WithDecisions<Data> = GraphAnswer<Data & { decisions: Decision[] }>;

const SUMMARY_BUDGET = 130;
const MAX_IN_SUMMARY = 5;
const MAX_IN_QUERY = 3;
const QUERY_SHARE = 0.25;
const UNREAD = "Some shared decisions cannot be read. `outlast decisions` says why.";

/** A summary, then the branch's latest active decisions. */
export async function withDecisions<Data>(
  graph: Graph,
  summary: GraphAnswer<Data>,
  branch?: string,
): Promise<WithDecisions<Data>> {
  const log = new DecisionLog(graph);
  const active = await log.list({ branch });
  const decisions = active.slice(0, MAX_IN_SUMMARY);
  const section = joinWithinBudget(SUMMARY_BUDGET, ["Decisions, newest first:", ...active.map(indentedLine)]);
  return {
    text: [summary.text, ...(active.length > 0 ? [section] : []), ...(log.problems.size > 0 ? [UNREAD] : [])].join(
      "\n",
    ),
    data: { ...summary.data, decisions },
  };
}

/** A query's answer, then the active decisions that match the question, all within the one budget. */
export async function queryWithDecisions(
  graph: Graph,
  corpus: Corpus,
  question: string,
  { branch, budget = DEFAULT_BUDGET, depth }: QueryOptions & { branch?: string },
): Promise<WithDecisions<QueryResults>> {
  const matches = await new DecisionLog(graph).list({ branch, search: question, status: "active" });
  const section = (shown: Decision[]): string[] =>
    shown.length > 0 ? ["", "Decisions:", ...shown.map(indentedLine)] : [];
  const decisions = matches
    .slice(0, MAX_IN_QUERY)
    .filter((_, index, best) => fitsIn(budget * QUERY_SHARE, section(best.slice(0, index + 1))));
  const lines = section(decisions);
  const spent = Math.ceil(tokensInLines(lines));
  const { text, data } = await query(corpus, question, { budget: budget - spent, depth });
  return { text: [text, ...lines].join("\n"), data: { ...data, decisions } };
}

function indentedLine(decision: Decision): string {
  return `  ${decisionLine(decision)}`;
}
