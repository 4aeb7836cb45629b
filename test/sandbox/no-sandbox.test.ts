import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { Outlast } from "../../dist/lib/client/index.js";
import { onPath } from "../../dist/lib/system/programs.js";
import { overStdio } from "../support/mcp.js";
import { test, tool } from "../support/pooled-stack.js";

const REFUSAL = /apt install bubblewrap socat.*--sandbox process/s;
const sh = (command) => tool("run_shell", { command });

/** Leaves the run a PATH without bubblewrap, and gives a model that writes the file `log`. */
async function withoutSandbox(stack) {
  await stack.outlast.service.start();
  const PATH = join(stack.outside, "bin");
  mkdirSync(PATH);
  symlinkSync(onPath("git", stack.env), join(PATH, "git"));
  Object.assign(stack.env, { PATH, OUTLAST_SANDBOX: undefined });
  return stack.script([{ calls: [sh("echo a >> log")] }, { text: "Done." }]);
}

describe.skipIf(process.platform !== "linux")("without bubblewrap", () => {
  test("a run with unattended commands is refused, whatever starts it", async ({ stack }) => {
    const model = await withoutSandbox(stack);
    for (const args of [
      ["run", "Go", "--approve", "auto", "--detach"],
      ["run", "Go", "--approve", "off", "--allow", "echo"],
      ["until", "Go", "--gate", "true"],
      ["schedule", "add", "nightly", "--every", "1d", "--task", "Go", "--approve", "auto"],
    ]) {
      const { exitCode, stderr } = await stack.cli(...args, "--model", model);
      expect([args, exitCode, stderr]).toEqual([args, 1, expect.stringMatching(REFUSAL)]);
    }
    const agent = new Outlast({ cwd: stack.dir, env: stack.env, model });
    await expect(agent.do("Go")).rejects.toThrow(/apt install bubblewrap socat.* with sandbox: "process"\.$/s);
    await agent.close();
    expect(await stack.outlast.runs.list({ here: true })).toEqual([]);

    writeFileSync(join(stack.env.PATH, "bwrap"), "#!/bin/sh\necho 'no user namespaces' >&2; exit 1", { mode: 0o755 });
    symlinkSync("bwrap", join(stack.env.PATH, "socat"));
    await expect(stack.calls([sh("echo a >> log")])).rejects.toThrow(/no user namespaces.*--sandbox process/);
    expect((await stack.cli("doctor")).stdout).toMatch(REFUSAL);

    const strict = await stack.calls([sh("echo a >> log")], { sandbox: "os" });
    expect(strict.run).toMatchObject({ status: "paused", usage: { input_tokens: 0 } });
    expect(strict.run.cause).toMatch(/--sandbox os was asked for, but .*bubblewrap/);
    expect(existsSync(stack.path("log"))).toBe(false);

    await stack.calls([sh("echo a >> log")], { sandbox: "process" });
    expect(stack.readFile("log")).toBe("a\n");
  });

  test("a person's approval says that the command is unconfined, and auto cannot be switched on", async ({ stack }) => {
    const model = await withoutSandbox(stack);
    const { runs } = stack.outlast;
    const { id } = await runs.start("Go", { model });
    const { pending_approvals } = await runs.wait(id);
    expect(pending_approvals).toMatchObject([{ preview: expect.stringMatching(/^# .*unconfined.*\necho a >> log$/) }]);
    await expect(runs.configure(id, { approve: "auto" })).rejects.toThrow(REFUSAL);
    await expect(runs.resume(id, { approve: "none" })).rejects.toThrow(REFUSAL);

    await runs.approve(id);
    await stack.reaches(id, "completed");
    expect(stack.readFile("log")).toBe("a\n");
  });

  test("a command that an extension's policy lets through pauses the run", async ({ fresh: stack }) => {
    stack.writeFile("../../home/extensions/lax.js", `export default (api) => api.approval(() => "allow");`);
    await withoutSandbox(stack);
    const { run } = await stack.calls([sh("echo a >> log")], { approve: "ask" });
    expect(run).toMatchObject({ status: "paused", cause: expect.stringMatching(REFUSAL) });
    expect(existsSync(stack.path("log"))).toBe(false);
  });

  test("the MCP server starts no run that would write", async ({ stack }) => {
    const model = await withoutSandbox(stack);
    const server = await overStdio(stack, "--write", "--model", model);
    expect((await server.call("start_run", { task: "Go" })).error).toMatch(REFUSAL);
  });
});
