import { answerText, chance, type Journaled } from "#engine";
import { type Answer, isSameAnswer } from "./answers/match.js";
import { faultOf } from "./faults.js";
import type { Post, Seat } from "./model.js";

/** `version` counts from 1. Claims have ids `c1`… and proposals `p1`…. */
export type BoardEntry<K extends Post["kind"] = Post["kind"]> = Extract<Post, { kind: K }> & {
  key: string;
  agent: string;
  round: number;
  version: number;
  id?: string;
};

export type Reader = Pick<Seat, "agent" | "seed" | "faults">;

export type BoardEvidence = Record<"claims" | "endorsements" | "challenges" | "corroborations", number>;

/** The shared board, folded from a fleet's journal. */
export class Board {
  readonly entries: BoardEntry[] = [];
  /** The last event folded. */
  seq = 0;
  private readonly byKey = new Map<string, BoardEntry>();
  private readonly counts = { claim: 0, proposal: 0 };

  get version(): number {
    return this.entries.length;
  }

  apply(event: Journaled): void {
    if (event.seq <= this.seq) return;
    this.seq = event.seq;
    if (event.type !== "posted") return;
    const { key, agent, round, post } = event;
    const entry: BoardEntry = { ...post, key, agent, round, version: this.version + 1 };
    const twin = this.entries.find((earlier) => repeats(entry, earlier));
    this.byKey.set(key, twin ?? entry);
    if (twin) return;
    if (post.kind === "claim" || post.kind === "proposal") entry.id = `${post.kind[0]}${++this.counts[post.kind]}`;
    this.entries.push(entry);
  }

  /** The entry that a post made, or the earlier one that it repeated. */
  entryOf(key: string): BoardEntry | undefined {
    return this.byKey.get(key);
  }

  /** Without others' private messages, and without what a `lost-message` fault keeps from this reader. */
  seenBy({ agent, seed, faults }: Reader): BoardEntry[] {
    const lossRate = faultOf(faults, "lost-message")?.rate ?? 0;
    return this.entries.filter((entry) => {
      if (entry.agent === agent) return true;
      if (entry.kind === "message" && entry.to && entry.to !== agent) return false;
      return lossRate === 0 || chance(seed, "lost-message", entry.key, agent) >= lossRate;
    });
  }
}

function repeats(entry: BoardEntry, earlier: BoardEntry): boolean {
  if (entry.agent !== earlier.agent) return false;
  if (entry.kind === "endorsement") return earlier.kind === entry.kind && earlier.claim_id === entry.claim_id;
  if (entry.kind !== "claim" || earlier.kind !== "claim") return false;
  return entry.round === earlier.round && entry.value === earlier.value && entry.source === earlier.source;
}

export function entriesOf<K extends Post["kind"]>(entries: readonly BoardEntry[], kind: K): Array<BoardEntry<K>> {
  return entries.filter((entry) => entry.kind === kind) as unknown as Array<BoardEntry<K>>;
}

/** The board's evidence for an answer. Agents are shown it, and no strategy decides by it. */
export function evidenceFor(entries: readonly BoardEntry[], answer: Answer): BoardEvidence {
  const ids = entriesOf(entries, "claim").flatMap((claim) => (isSameAnswer(claim, answer) ? claim.id : []));
  const count = (kind: "endorsement" | "challenge" | "corroboration"): number =>
    entriesOf(entries, kind).filter(({ claim_id }) => ids.includes(claim_id)).length;
  return {
    claims: ids.length,
    endorsements: count("endorsement"),
    challenges: count("challenge"),
    corroborations: count("corroboration"),
  };
}

/** One line. Whatever an agent wrote is in quotes, so that it cannot pass for another entry. */
export function entryText(entry: BoardEntry): string {
  const also = (label: string, text: string | undefined): string => (text ? `, ${label} ${JSON.stringify(text)}` : "");
  const { agent } = entry;
  switch (entry.kind) {
    case "claim":
      return `${entry.id}: ${agent} claims ${JSON.stringify(answerText(entry))}${also("source", entry.source)}${also("quote", entry.quote)}${also("caveats", entry.caveats)}, confidence ${entry.confidence}`;
    case "endorsement":
      return `${agent} endorses ${entry.claim_id}${also("note", entry.note)}`;
    case "challenge":
      return `${agent} challenges ${entry.claim_id}${also("reason", entry.reason)}${also("instead", entry.counter_value)}`;
    case "corroboration":
      return `${agent} corroborates ${entry.claim_id}${also("source", entry.source)}${also("quote", entry.quote)}`;
    case "message":
      return `${agent} to ${entry.to ?? "all"}: ${JSON.stringify(entry.text)}`;
    case "proposal":
      return `${entry.id}: ${agent} proposes ${JSON.stringify(answerText(entry))} in round ${entry.round}${also("citing", entry.claim_ids.join(" "))}${also("because", entry.rationale)}`;
  }
}
