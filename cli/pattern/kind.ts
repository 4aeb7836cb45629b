import type { PatternPayloads } from "../../lib/kinds/pattern/model.js";
import type { EventScreens, KindScreens } from "../kind.js";

export const pattern: KindScreens = {
  takesMessages: true,
  screen: async () => (await import("./screen.js")).PatternScreen,
  needsTree: () => true,
};

export const patternEvents: EventScreens<keyof PatternPayloads> = {
  stepped: null,
  tests_recorded: null,
  attempts_added: null,
  returned: null,
};
