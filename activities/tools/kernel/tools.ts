import { z } from "zod";
import type { TurnSpec } from "#engine";
import { defineTool } from "../tool.js";

/** Nobody approves the code of a follow-up or a fleet member, so it stays confined and gets no kernel. */
export function hasKernel({ kernel, about, seat }: TurnSpec): boolean {
  return Boolean(kernel) && !about && !seat;
}

export const runInKernel = defineTool({
  name: "run_python",
  description:
    "Run plain Python in the user's live kernel, and get what it prints and its last value. You can read their variables. What you assign goes to your own overlay, which lasts between calls, and the user can take a value with /promote NAME. Their objects are shared, so copy one before you change it in place. Use no magics, input() or top-level await.",
  effect: "command",
  enabledByFlag: true,
  input: z.object({
    code: z.string().min(1).max(200_000),
    timeout_s: z.number().positive().max(3600).default(120),
  }),
  preview: async ({ code }, { run }) => `# in the kernel ${run.spec.kernel}, not confined\n${code}`,
  run: async (args, context) => (await import("./calls.js")).runCell(args, context),
});

export const inspectPython = defineTool({
  name: "inspect_python",
  description:
    "Look into the user's live Python kernel. With no code, list the variables. Otherwise give one expression of names, attributes and literal subscripts, such as df.dtypes or rows[:3], or len, type or dir of one.",
  effect: "watch",
  offered: ({ spec }) => hasKernel(spec),
  enabledByFlag: true,
  input: z.object({
    code: z.string().max(2000).default(""),
    scope: z.enum(["isolated", "overlay"]).default("overlay").describe("isolated leaves out your own variables"),
  }),
  run: async (args, context) => (await import("./calls.js")).inspect(args, context),
});
