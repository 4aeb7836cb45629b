import { z } from "zod";
import { ToolError } from "#engine";
import type { ServedTool } from "../../activities/tools/mcp/server/index.js";
import { PRESETS } from "../../lib/kinds/scan/model.js";
import { nonEmpty, runTool, startFields, startOptions, withoutStart } from "./orchestration.js";
import type { Scope } from "./scope.js";

export function scanTool(scope: Scope): ServedTool {
  return runTool({
    name: "start_scan",
    description: "Have a read-only agent review the commits since the last scan. get_run gives the findings.",
    effect: "note",
    input: z.strictObject({
      root: nonEmpty.optional().describe("By default, the working folder"),
      preset: z.enum(PRESETS).optional(),
      prompt: nonEmpty.optional().describe("What to look for"),
      branch: nonEmpty.optional(),
      since: nonEmpty.optional().describe("A branch, tag or commit to start from"),
      ...startFields,
    }),
    run({ root: typed = ".", ...chosen }) {
      const root = scope.roots.readable(typed);
      if (!scope.holds(root)) throw new ToolError(`root must lie within ${scope.spec.roots.join(", ")}.`);
      const start = startOptions(scope, "start_scan", chosen);
      return scope.outlast.scans.start({ ...scope.options, ...withoutStart(chosen), ...start, root });
    },
  });
}
