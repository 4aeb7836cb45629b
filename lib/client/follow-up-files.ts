import type { RunView } from "../engine/view.js";
import { followUps } from "../kinds/turn/queries/trace.js";
import type { Store } from "../store/store.js";

/** The follow-up conversation, if there is one: a row for each question, and the events behind them. */
export async function* followUpFiles(store: Store, run: RunView): AsyncIterable<[string, AsyncIterable<string>]> {
  const turns = await followUps(store, run.id);
  async function* rows(): AsyncIterable<string> {
    for (const { id, created_at, spec, status, answer, total } of turns) {
      const question = (await store.journal.all(id, "message"))[0]?.text;
      const asked = { t: created_at / 1000, agent: spec.about?.agent ?? spec.model, question };
      yield `${JSON.stringify({ ...asked, answer, cost_usd: total.cost_usd, id, model: spec.model, status })}\n`;
    }
  }
  async function* events(): AsyncIterable<string> {
    for (const { id } of turns) for await (const event of store.journal.read(id)) yield `${JSON.stringify(event)}\n`;
  }
  if (turns.length === 0) return;
  yield ["followups.jsonl", rows()];
  yield ["followup_events.jsonl", events()];
}
