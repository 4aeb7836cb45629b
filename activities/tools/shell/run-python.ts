import { z } from "zod";
import { execute } from "../../sandbox/execute.js";
import { defineTool } from "../tool.js";
import { commandResult } from "./run-shell.js";

const MAX_CODE_CHARACTERS = 200_000;

export const runPython = defineTool({
  name: "run_python",
  description:
    "Run a Python 3 program and get what it prints. Each call starts afresh. It may have no network and none of the user's files.",
  effect: "command",
  needsLargeWindow: true,
  input: z.object({
    code: z.string().min(1).max(MAX_CODE_CHARACTERS),
    timeout_s: z.number().positive().max(120).default(30),
  }),
  preview: async ({ code }) => code,
  async run({ code, timeout_s }, context) {
    const { seat, about, sandbox } = context.run.spec;
    const isUnattended = Boolean(seat || about);
    const outcome = await execute(context, {
      // Unbuffered, so that a program that is killed has shown how far it got.
      argv: ["python3", "-u", "-X", "utf8", "-"],
      stdin: code,
      cwd: context.roots.first,
      timeoutMs: timeout_s * 1000,
      isolated: isUnattended || sandbox === "docker",
    });
    const result = await commandResult(context, outcome, timeout_s);
    return { ...result, text: result.text || "It printed nothing. Use print() to see a value." };
  },
});
