import { Args, Flags } from "@oclif/core";
import { DEFAULT_BUDGET, MIN_BUDGET } from "../../lib/graph/search/answer.js";

export const branchFlag = Flags.string({ description: "A branch, tag or commit, in place of the working tree." });

export const readingFlags = {
  branch: branchFlag,
  budget: Flags.integer({
    description: "The most tokens to print.",
    helpValue: "TOKENS",
    min: MIN_BUDGET,
    default: DEFAULT_BUDGET,
  }),
};

export const symbolArg = Args.string({
  description: "A name, Class.method, path::name, path:line or a file.",
  required: true,
  ignoreStdin: true,
});
