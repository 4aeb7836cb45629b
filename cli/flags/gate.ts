import { Flags } from "@oclif/core";
import { REPEATED } from "./run.js";

export const gateTimeoutFlag = Flags.string({
  description: "A gate that takes longer is red. By default, 10m.",
  helpValue: "TIME",
});

export const protectFlag = Flags.string({
  description: "Files that the gate must also pass with as they were, besides the usual tests and configuration.",
  helpValue: "GLOB",
  ...REPEATED,
});
