import { Flags } from "@oclif/core";

/** What becomes of a finding, in a scan or in a schedule's. */
export const verifyAndFixFlags = {
  verify: Flags.boolean({
    description: "Have a second agent try to refute each finding (the default).",
    allowNo: true,
  }),
  "verify-model": Flags.string({
    description: "The verifiers' model. By default, the reviewers'.",
    helpValue: "MODEL",
  }),
  fix: Flags.boolean({ description: "Leave a branch with a proved fix for each confirmed finding. It needs --gate." }),
  gate: Flags.string({ description: "For --fix: the command that runs the project's tests.", helpValue: "CMD" }),
  "gate-timeout": Flags.string({ description: "For --fix: a gate's timeout. By default 10m.", helpValue: "TIME" }),
  setup: Flags.string({ description: "For --fix: what to run in each new worktree first.", helpValue: "CMD" }),
};
