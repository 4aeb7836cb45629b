import { termsFor } from "../search/question.js";
import { searchTerms } from "../search/terms.js";
import type { GraphDatabase } from "../store/database.js";
import type { Decision } from "./decision.js";

/** Best first. The index is rebuilt for each search, so it always matches the current tokenizer. */
export function rankDecisions(db: GraphDatabase, decisions: readonly Decision[], words: string): Decision[] {
  const terms = termsFor(words);
  db.exec(`create virtual table if not exists temp.decision_text using fts5(question, rest, tokenize='ascii');
    delete from decision_text`);
  for (const [index, { question, options, rationale, category, context_files }] of decisions.entries()) {
    const choices = options.flatMap(({ label, description, pros = [], cons = [] }) => [label, description, pros, cons]);
    const rest = [choices, rationale, category, context_files].flat(2).join(" ");
    const columns = [question, rest].map((text) => searchTerms(text).body);
    db.run("insert into decision_text (rowid, question, rest) values (?, ?, ?)", index, ...columns);
  }

  const scores = new Map<number, number>();
  for (const [term, weight] of terms) {
    const rows = db.all<{ rowid: number; score: number }>(
      "select rowid, -bm25(decision_text, 3, 1) as score from decision_text where decision_text match ?",
      // A whole word also finds the longer ones that it begins: auth finds authentication.
      weight === 1 ? `"${term}"*` : `"${term}"`,
    );
    for (const { rowid, score } of rows) scores.set(rowid, (scores.get(rowid) ?? 0) + score * weight);
  }
  return [...scores].sort(([a, x], [b, y]) => y - x || a - b).flatMap(([index]) => decisions[index] ?? []);
}
