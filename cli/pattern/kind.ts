import type { KindScreens } from "../kind.js";

export const pattern: KindScreens = {
  takesMessages: true,
  screen: async () => (await import("./screen.js")).PatternScreen,
  needsTree: () => true,
};
