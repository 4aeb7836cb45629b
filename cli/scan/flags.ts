import { Flags, type Interfaces } from "@oclif/core";
import { PRESETS } from "../../lib/kinds/scan/model.js";
import type { ScanChoices } from "../../lib/kinds/scan/options.js";

/** What a scan reads and looks for, whether it runs once or on a schedule. */
export const scanFlags = {
  root: Flags.string({ description: "The repository, or a folder of it. By default, this one.", helpValue: "DIR" }),
  prompt: Flags.string({ description: "What to look for, in your own words.", helpValue: "TEXT" }),
  preset: Flags.option({ options: PRESETS, description: "What to look for. With no prompt, review." })(),
  branch: Flags.string({ description: "The branch to scan. By default, the one checked out.", helpValue: "NAME" }),
  fetch: Flags.boolean({ description: "Fetch the branch from its remote, and scan that.", allowNo: true }),
  from: Flags.string({ description: "Set the mark here first. HEAD starts from now.", helpValue: "REF" }),
};

export function scanChoices({
  prompt,
  preset,
  branch,
  fetch,
  from,
}: Omit<Interfaces.InferredFlags<typeof scanFlags>, "json">): ScanChoices {
  return { prompt, preset, branch, fetch, from };
}
