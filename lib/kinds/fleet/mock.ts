import type { Script } from "#engine";
import { type Candidate, cluster, isSameAnswer } from "./answers/match.js";
import { entriesOf } from "./board.js";
import { type Brief, finishOf } from "./briefs.js";
import { ballotId } from "./model.js";

const CLAIMS_WEIGHED = 3;
const RATIONALE = "No model was called.";

interface Mock {
  /** What it answered last, or else what its name says. */
  answer: string;
  stubborn: boolean;
}

/** `42` answers 42 and later joins the majority. `42!` never does. */
export function mockOf(id: string): Mock {
  return { answer: id.replace(/!$/, ""), stubborn: id.endsWith("!") };
}

/** A mock's whole turn, from the board as the round found it, so that nothing in it depends on timing. */
export function mockTurn(mock: Mock, { agent, number, round, entries, answers }: Brief): Script {
  const { candidates = cluster(answers) } = round;
  const value = mock.stubborn ? mock.answer : majorityOr(mock.answer, candidates);
  const agrees = (other: { value: string }): boolean => isSameAnswer(other, { value });
  const calls = (...list: Array<[string, Record<string, unknown>]>): Script =>
    list.map(([name, args]) => ({ calls: [{ name, args }] }));

  const finish = finishOf(round);
  if (finish === "final_answer") return calls([finish, { answer: value, rationale: RATIONALE }]);
  if (finish === "assign_tasks") return calls([finish, { tasks: ["Work out the answer.", "Check it another way."] }]);
  if (finish === "cast_vote") {
    const own = candidates.filter((candidate) => isSameAnswer(candidate, { value: mock.answer }));
    const ranking = [...new Set([...own, ...candidates])].map(({ id }) => id);
    return calls([finish, { window_id: ballotId(number), ranking }]);
  }

  const claims = entriesOf(entries, "claim").toSorted(
    (a, b) => a.round - b.round || a.agent.localeCompare(b.agent, "en", { numeric: true }),
  );
  const verdicts = claims
    .slice(-CLAIMS_WEIGHED)
    .filter((claim) => claim.agent !== agent)
    .map(({ id: claim_id, ...claim }): [string, Record<string, unknown>] =>
      agrees(claim)
        ? ["endorse_claim", { claim_id }]
        : ["challenge_claim", { claim_id, reason: "My answer differs.", counter_value: value }],
    );
  const claim_ids = claims.flatMap((claim) => (agrees(claim) ? [claim.id] : [])).slice(-CLAIMS_WEIGHED);
  const proposal = { value, rationale: RATIONALE, claim_ids };
  return calls(["read_board", {}], ["post_claim", { value, source: "mock" }], ...verdicts, [finish, proposal]);
}

/** The turn of a member that has no answer. It hands in an empty one, which is refused, so that it meets a drop there. */
export function silentTurn({ round }: Brief): Script {
  const finish = finishOf(round);
  return [{ calls: [{ name: finish, args: {} }] }, { text: "No answer is recorded." }];
}

/** Its own answer if none was commoner in the last round, and otherwise the leading one. */
function majorityOr(own: string, candidates: readonly Candidate[]): string {
  const [first] = candidates;
  const held = candidates.find((candidate) => isSameAnswer(candidate, { value: own }));
  return first && first.backers.length > (held?.backers.length ?? 0) ? first.value : own;
}
