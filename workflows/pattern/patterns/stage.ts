import type { Ask, Given, Role, Taken } from "../../../lib/kinds/pattern/model.js";
import type { Text } from "../../../lib/kinds/pattern/text.js";

export interface Step extends Taken {
  number: number;
  answer: Text;
}

export interface Judgement {
  ok: boolean;
  output: Text;
}

/** All that a pattern sees. It must await each step before it begins the next. */
export interface Stage {
  /** The most iterations or rounds. No model can raise it. */
  count: number;
  has(part: Given | Role): boolean;
  given(name: Given): Text;
  turn(ask: Ask): Promise<Step>;
  both(first: Ask, second: Ask): Promise<[Step, Step]>;
  gate(): Promise<Judgement>;
  /** How many attempts a person has added since this was last asked. */
  addedAttempts(): Promise<number>;
}
