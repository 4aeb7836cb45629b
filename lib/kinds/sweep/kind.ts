import { defineKind } from "#engine";
import type { SweepPayloads, SweepSetup, SweepView } from "./model.js";

declare module "../../engine/kind.js" {
  interface Kinds {
    sweep: { setup: SweepSetup; result: SweepView };
  }
}

declare module "../../engine/events.js" {
  interface Payloads extends SweepPayloads {}
}

declare module "../../engine/view.js" {
  interface RunView extends Partial<SweepView> {}
}

declare module "../../engine/spec.js" {
  interface TurnSpec {
    /** The most requests a minute to each provider, shared by all the runs of a tree. */
    rates?: Record<string, number>;
  }
}

export const sweep = defineKind<"sweep">({
  models({ scoring, cells, baselines, rescores }) {
    const asked = rescores ? [] : [...cells, ...baselines];
    const members = asked.flatMap(({ template, model }) => template?.agents.map((agent) => agent.model) ?? model ?? []);
    return scoring.by === "judge" ? [scoring.model, ...members] : members;
  },
  portableModels({ scoring, cells, baselines }) {
    if (scoring.by === "command" || scoring.by === "tests") return undefined;
    const members = [...cells, ...baselines].flatMap(({ template }) => template?.agents ?? []);
    return scoring.by === "judge" ? [{ model: scoring.model }, ...members] : members;
  },
});
