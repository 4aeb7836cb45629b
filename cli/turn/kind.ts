import { plural } from "#engine";
import { EXIT_CODES } from "../exit-codes.js";
import type { KindScreens } from "../kind.js";

export const turn: KindScreens = {
  callsModel: true,
  takesMessages: true,
  size: ({ steps }) => plural(steps, "step"),
  // Refused calls kept the turn from finishing, even if its agent then gave up.
  exitCode: ({ blocked, refused_calls }) => (blocked && refused_calls.length > 0 ? EXIT_CODES.stopped : undefined),
};
