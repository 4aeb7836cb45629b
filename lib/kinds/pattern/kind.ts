import { defineKind, typedAddressesIn } from "#engine";
import type { PatternPayloads, PatternSetup, PatternView } from "./model.js";

declare module "../../engine/kind.js" {
  interface Kinds {
    pattern: { setup: PatternSetup; result: PatternView };
  }
}

declare module "../../engine/events.js" {
  interface Payloads extends PatternPayloads {}
}

declare module "../../engine/view.js" {
  interface RunView extends Partial<PatternView> {}
}

export const pattern = defineKind<"pattern">({
  models: ({ cast }) => Object.values(cast).map(({ model }) => model),
  givenAddresses: ({ given }) => Object.values(given).flatMap(typedAddressesIn),
});
