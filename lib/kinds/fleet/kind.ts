import { defineKind, type EventType } from "#engine";
import type { BoardSeen, FleetPayloads, FleetSetup, FleetView, FullSubmission, Outcome, Seat } from "./model.js";

declare module "../../engine/kind.js" {
  interface Kinds {
    fleet: { setup: FleetSetup; result: { outcome: Outcome } };
  }
}

declare module "../../engine/events.js" {
  interface Payloads extends FleetPayloads {}
  interface Submitted extends FullSubmission {}
}

declare module "../../engine/view.js" {
  interface RunView extends Partial<FleetView> {}
}

declare module "../../engine/spec.js" {
  interface TurnSpec {
    seat?: Seat;
  }
  /** Of a fleet that was resumed with them. They take the place of its setup's. */
  interface Limits {
    max_calls?: number;
    max_agent_cost_usd?: number | null;
  }
}

declare module "../../engine/run.js" {
  /** Of a member's turn. */
  interface RunState {
    arrivals?: number;
    board_seen?: BoardSeen;
    searches?: number;
  }
}

export const fleet = defineKind<"fleet">({
  portableModels: ({ agents }) => agents,
  models: ({ agents }) => agents.map(({ model }) => model),
  waitsForAllChildren: true,
  hasTimers: true,
  fold(run, event) {
    switch (event.type) {
      case "arrived":
        return { arrivals: Number(event.key) };
      case "board_seen": {
        const { version, told, step, earlier, bounced = run.board_seen?.bounced } = event;
        return { board_seen: { version, told, step, earlier, bounced } };
      }
      case "result":
        return event.tool === "web_search" ? { searches: (run.searches ?? 0) + 1 } : undefined;
      default:
        event.type satisfies
          | Exclude<EventType, keyof FleetPayloads>
          | "round_started"
          | "round_ended"
          | "round_closed"
          | "posted"
          | "dropped";
        return undefined;
    }
  },
});
