// What is refused before any harness runs. The slow tests run the real ones.
import { existsSync } from "node:fs";
import { expect } from "vitest";
import { test } from "../support/pooled-stack.js";

/** Leaves only these programs on the PATH. Each would leave a file if it were run. */
function install(stack, ...names) {
  for (const name of names) stack.writeFile(`bin/${name}`, `#!/bin/sh\n: > ${stack.path("ran")}\n`, { mode: 0o755 });
  stack.env.PATH = stack.path("bin");
}

test("a missing CLI is listed and refused with its install command", async ({ stack }) => {
  install(stack, "pi");
  const command = "npm install -g @openai/codex";

  const { stdout } = await stack.cli("list", "harnesses");
  expect(stdout).toMatch(/^pi .* pi@cli +yes$/m);
  expect(stdout).toMatch(new RegExp(`^codex .* no: ${command}$`, "m"));
  expect(await stack.cli("run", "Do it.", "--harness", "codex")).toMatchObject({
    failed: true,
    stderr: expect.stringContaining(command),
  });
  await expect(stack.outlast.fleets.start("Why?", { fleet: "pi@cli,codex@cli" })).rejects.toThrow(command);
  expect(await stack.outlast.runs.list({ here: true })).toEqual([]);
  expect(existsSync(stack.path("ran"))).toBe(false);
});

test("an option that a harness cannot honour is an error", async ({ stack }) => {
  install(stack, "codex", "copilot", "openhands");
  const { runs, fleets } = stack.outlast;
  const refused = [
    [{ harness: "codx" }, /No harness is named "codx".* codex/],
    [{ approve: "ask" }, "codex cannot ask for approval"],
    [{ maxSteps: 3 }, "codex cannot honour --max-steps"],
    [{ maxToolCalls: 3 }, "--max-tool-calls"],
    [{ sandbox: "docker" }, "--sandbox docker"],
    [{ web: false }, "--no-web"],
    [{ allowHost: ["example.com"] }, "--allow-host"],
    [{ approve: "off", allow: ["npm test"] }, "--allow"],
    [{ context: 32_000 }, "--context"],
    [{ maxCost: 1 }, "--max-cost needs a price"],
    [{ mcpServers: { notes: { command: "notes" } } }, "mcpServers"],
    [{ harness: "copilot", maxTokens: 1000 }, "copilot reports usage only when it ends"],
    [{ harness: "openhands", approve: "off" }, "openhands cannot be kept to reading"],
  ];
  for (const [options, why] of refused)
    await expect(runs.start("Do it.", { harness: "codex", approve: "auto", ...options })).rejects.toThrow(why);

  const onOwnLoop = (options) => runs.start("Do it.", { model: "mock/oracle", approve: "ask", ...options });
  await expect(onOwnLoop({ fallbackModel: "harness/codex" })).rejects.toThrow("codex cannot ask for approval");
  await expect(onOwnLoop({ fallbackModel: "copilot/m", maxTokens: 1000 })).rejects.toThrow("only when it ends");
  stack.env.OUTLAST_MODEL_SUBAGENT = "harness/codex";
  await expect(onOwnLoop({ subagentWrites: true })).rejects.toThrow("codex cannot ask for approval");
  delete stack.env.OUTLAST_MODEL_SUBAGENT;
  stack.env.OUTLAST_MODEL_SUMMARY = "copilot/m";
  await expect(onOwnLoop()).rejects.toThrow("works only on whole turns");
  delete stack.env.OUTLAST_MODEL_SUMMARY;

  await expect(fleets.start("Why?", { fleet: "openhands@cli*2" })).rejects.toThrow("cannot take a seat in a fleet");
  await expect(fleets.start("Why?", { fleet: "codex@direct:x*2" })).rejects.toThrow("Use codex@cli");
  await expect(fleets.start("Why?", { fleet: "copilot@cli*2", maxAgentCost: 1 })).rejects.toThrow("only when it ends");
  expect(await runs.list({ here: true })).toEqual([]);
  expect(existsSync(stack.path("ran"))).toBe(false);
});
