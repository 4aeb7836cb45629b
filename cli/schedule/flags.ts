import { Args, Flags, type Interfaces } from "@oclif/core";
import { APPROVAL_MODES, given } from "#engine";
import type { ScheduleOptions } from "../../lib/client/index.js";
import { PRESETS } from "../../lib/kinds/scan/model.js";
import { DEFAULTS } from "../../lib/kinds/schedule/options.js";
import { asOptions, beatFlags, without } from "../flags/run.js";
import { verifyAndFixFlags } from "../scan/flags.js";

export const nameArg = Args.string({ description: "The schedule's name.", required: true });

export const rootFlag = Flags.string({
  description: "The repository whose schedule is meant. By default this one, or else the only one that has the name.",
  helpValue: "DIR",
});

const text = (helpGroup: string, helpValue: string, description: string): Interfaces.OptionFlag<string | undefined> =>
  Flags.string({ helpGroup, helpValue, description });

export const scheduleFlags = {
  ...beatFlags,
  every: text("WHEN", "TIME", "An interval, such as 30m or 1d, counted from now."),
  cron: text("WHEN", "LINE", "Minute, hour, day, month and weekday, such as '0 3 * * *'."),
  timezone: Flags.string({
    helpGroup: "WHEN",
    helpValue: "ZONE",
    aliases: ["tz"],
    description: "For --cron and the daily cap, such as Europe/Paris. By default, yours.",
  }),
  catchup: text(
    "WHEN",
    "once|none|all|N",
    "Which missed beats run after downtime: the latest (once, the default), the latest N, all (100) or none.",
  ),
  prompt: text("WHAT", "TEXT", "What a scan or a watch does about each change. With nothing to scan, a --task."),
  task: text("WHAT", "TEXT", "Give an agent this task at every fire."),
  scan: Flags.boolean({ helpGroup: "WHAT", description: "Scan the repository's new commits (the default)." }),
  preset: Flags.option({ helpGroup: "WHAT", options: PRESETS, description: "What a scan looks for." })(),
  branch: text("WHAT", "NAME", "The branch to scan. By default, the one that is checked out now."),
  fetch: Flags.boolean({
    helpGroup: "WHAT",
    allowNo: true,
    description: "Scan the branch as its remote has it. By default, if it has an upstream.",
  }),
  from: text("WHAT", "REF", "Scan only what comes after this commit. HEAD starts from now."),
  ...verifyAndFixFlags,
  remind: text("WHAT", "TEXT", "Leave this as a note."),
  url: text("WHAT", "URL", "Watch a page's text."),
  search: text("WHAT", "WORDS", "Watch a web search for new results."),
  folder: text("WHAT", "DIR", "Watch a folder's files."),
  pattern: text("WHAT", "GLOB", "Only these files of the --folder, such as '*.md'."),
  "max-wall": Flags.string({
    helpGroup: "LIMIT",
    helpValue: "TIME",
    aliases: ["timeout"],
    description: `A beat's timeout. By default ${DEFAULTS.maxWall}.`,
  }),
  "max-cost": text("LIMIT", "USD", `A beat's cost cap, or auto for none. By default ${DEFAULTS.maxCost}.`),
  "max-daily-cost": text(
    "LIMIT",
    "USD",
    `A day's cost cap, or auto for none. By default ${DEFAULTS.maxDailyCost}, or --max-cost if that is higher.`,
  ),
  approve: Flags.option({
    options: APPROVAL_MODES,
    description: "A beat refuses whatever would need an approval. auto lets a --task edit and run commands.",
  })(),
  notify: Flags.string({ description: "Run this with each note on stdin, unless it is quiet.", helpValue: "CMD" }),
  "notify-format": Flags.option({
    options: ["text", "json"] as const,
    description: "Give --notify the note's text (the default), or JSON that adds the repository, commit and findings.",
  })(),
};

export function scheduleOptions(flags: Interfaces.InferredFlags<typeof scheduleFlags>): ScheduleOptions {
  return given({ ...asOptions(without(scheduleFlags, "root"), flags), roots: flags.root });
}
