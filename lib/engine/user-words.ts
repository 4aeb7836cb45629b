import type { Journaled } from "./events.js";
import { sumBy } from "./groups.js";
import type { Message } from "./messages.js";
import { clip, evenLimit } from "./text.js";

const MIN_CHARACTERS = 400;
const HEADING =
  "The user's own words in that part, oldest first. A later one overrides an earlier one, and the summary. Each task began a turn, and only the last can still be open.";

interface Said {
  kind: "task" | "message" | "answer" | "note";
  text: string;
}

/** All that the user has said in a conversation. A summary may leave anything out, so this is repeated beside it. */
export class UserWords {
  private readonly said: Said[] = [];
  private hasTask = false;
  private question = "";
  /** The calls of this turn whose results hold a note from the user. */
  readonly noted = new Set<string>();

  apply(event: Journaled): void {
    if (event.type === "started") {
      this.hasTask = false;
      this.noted.clear();
    } else if (event.type === "message" && event.from === "user") {
      this.said.push({ kind: this.hasTask ? "message" : "task", text: event.text });
      this.hasTask = true;
    } else if (event.type === "question_asked") {
      const options = event.options.map((option, index) => ` (${index + 1}) ${option}`);
      this.question = event.question + options.join("");
    } else if (event.type === "question_answered") {
      this.said.push({ kind: "answer", text: `${event.answer}\n(You had asked: ${this.question})` });
    } else if (event.type === "approval_decided" && event.note && !event.unattended) {
      this.said.push({
        kind: "note",
        text: `${event.note}\n(On ${event.approved ? "approving" : "refusing"} a call.)`,
      });
      this.noted.add(event.call);
    }
  }

  /**
   * What the `kept` messages lack, in about so many characters. The longest lose their middles first. If that is not
   * enough, the oldest of the earlier turns' are left to the summary.
   */
  repeated(kept: readonly Message[], characters: number): string | undefined {
    const texts = new Set(kept.map((message) => message.role === "user" && (message.typed ?? message.text)));
    const latest = this.said.findLastIndex(({ kind }) => kind === "task");
    const sizeOf = ({ text }: Said): number => Math.min(text.length, MIN_CHARACTERS) + 20;
    let room = characters - sumBy(this.said.slice(latest), sizeOf);
    const tooOld = this.said.slice(0, latest).findLastIndex((said) => {
      room -= sizeOf(said);
      return room < 0;
    });
    const missing = this.said.slice(tooOld + 1).filter(({ text }) => !texts.has(text));
    if (missing.length === 0) return undefined;
    const limit = Math.max(
      MIN_CHARACTERS,
      evenLimit(
        missing.map(({ text }) => text.length),
        characters,
      ),
    );
    return [HEADING, ...missing.map(({ kind, text }) => `<${kind}>\n${clip(text, limit)}\n</${kind}>`)].join("\n");
  }
}
