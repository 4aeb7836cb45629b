import type { Progress, RunRef } from "../../engine/contract.js";
import type { Fields } from "../../engine/messages.js";
import type { Matching } from "./answers/match.js";
import type { FleetPayloads, Outcome, RoundResult } from "./model.js";
import type { Round } from "./strategy.js";

export interface FleetOpening {
  strategy: string;
  /** A user's own strategy. */
  code?: string;
  options: Fields;
  agents: string[];
  matching?: Matching;
}

/** These are local activities, whose inputs Temporal does not record. Each may be repeated. */
export interface FleetActivities {
  openFleet(input: RunRef): Promise<Progress<FleetOpening>>;
  /** Begins the round if it is new, and is done once every turn in it has ended. */
  playRound(input: RunRef & { number: number; round: Round }): Promise<Progress<RoundResult>>;
  closeRound(input: RunRef & Omit<FleetPayloads["round_closed"], "key">): Promise<Progress<null>>;
  concludeFleet(input: RunRef & { outcome: Outcome }): Promise<Progress<never>>;
}
