import type { Ending, PatternName } from "../../../lib/kinds/pattern/model.js";
import { challenge } from "./challenge.js";
import { debate } from "./debate.js";
import { refine, review } from "./review.js";
import { secondOpinion } from "./second-opinion.js";
import type { Stage } from "./stage.js";
import { check, gate, until } from "./until.js";

export const PATTERNS: { [Name in PatternName]: (stage: Stage) => Promise<Ending<Name>> } = {
  gate,
  check,
  until,
  second_opinion: secondOpinion,
  review,
  refine,
  challenge,
  debate,
};
