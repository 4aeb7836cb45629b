import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../support/harness-stack.js";
import { say } from "../support/model-server.js";

/** These two send an effort only to a model that their settings say can reason. */
const REASONING = {
  opencode: [".config/opencode/opencode.json", '"m":{}', '"m":{"reasoning":true}'],
  pi: [".pi/agent/models.json", '"id":"m"', '"id":"m","reasoning":true'],
};

test.for([
  ["claude", "max", "max"],
  ["codex", "max", "max"],
  ["copilot", "low", "low"],
  ["opencode", "max", "high"],
  ["pi", "low", "low"],
])(
  "%s passes --effort %s to its model as %s, and takes no temperature",
  async ([harness, effort, sent], { stack, on }) => {
    const { model } = await on(harness);
    if (REASONING[harness]) {
      const [file, plain, reasoning] = REASONING[harness];
      const path = join(stack.env.HOME, file);
      writeFileSync(path, JSON.stringify(JSON.parse(readFileSync(path, "utf8"))).replace(plain, reasoning));
    }
    stack.model.script([say("Done.")]);
    const { runs } = stack.outlast;
    const options = { harness, model, approve: "off" };
    const run = await runs.wait((await runs.start("Go", { ...options, effort })).id);
    const { body } = stack.model.requests.at(-1) ?? {};

    expect(run, run.cause).toMatchObject({ status: "completed", effort });
    expect(body.output_config?.effort ?? body.reasoning?.effort ?? body.reasoning_effort).toBe(sent);
    await expect(runs.start("Go", { ...options, temperature: 1 })).rejects.toThrow(`--temperature: harness/${harness}`);
  },
);

test("a CLI with no option for effort refuses one", async ({ stack, on }) => {
  const { model } = await on("openhands");
  const starting = stack.outlast.runs.start("Go", { harness: "openhands", model, approve: "auto", effort: "low" });

  await expect(starting).rejects.toThrow("--effort: harness/openhands");
});
