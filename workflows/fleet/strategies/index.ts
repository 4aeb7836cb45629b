import type { Strategy } from "../../../lib/kinds/fleet/strategy.js";
import { blackboard } from "./blackboard.js";
import { coordinator } from "./coordinator.js";
import { debate } from "./debate.js";
import { single } from "./single.js";
import { vote } from "./vote.js";

export const STRATEGIES: readonly Strategy[] = [single, vote, blackboard, debate, coordinator];
