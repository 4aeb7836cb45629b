import type { SlashCommand } from "./command.js";
import { EXTENDING } from "./extensions.js";
import { FILES } from "./files.js";
import { fleet } from "./fleet.js";
import { guide, help } from "./help.js";
import { HISTORY } from "./history.js";
import { PYTHON } from "./python.js";
import { RUNS } from "./runs.js";
import { SCREEN } from "./screen.js";
import { SETTINGS } from "./settings.js";

/** In the order that `/` lists them. */
export const COMMANDS: readonly SlashCommand[] = [
  help,
  guide,
  ...SETTINGS,
  ...HISTORY,
  ...FILES,
  fleet,
  ...PYTHON,
  ...EXTENDING,
  ...SCREEN,
  ...RUNS,
];
