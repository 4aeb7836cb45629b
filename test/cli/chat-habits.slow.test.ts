import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, held, say, together } from "../support/model-server.js";
import { test, tool } from "../support/stack.js";
import { chat, NO_TMUX } from "../support/terminal.js";

const sh = (command) => call("run_shell", { command });
const create = (path) => call("create_file", { path, text: "new\n" });

test.skipIf(NO_TMUX)("a command is allowed for the project, listed and revoked", async ({ stack }) => {
  const { runs } = stack.outlast;
  const saved = join(stack.home, "allowed.toml");
  mkdirSync(stack.path("sub"));
  const inSub = call("run_shell", { command: "touch a", cwd: "sub" });
  stack.model.script([sh("touch a"), sh("touch a"), inSub, inSub, sh("touch a && touch b"), say("Over.")]);
  const user = await chat(stack);
  await user.enter("Go");
  await user.shows("p always, in this project");
  await user.enter("p");
  await user.shows(/✓ run_shell touch a.*✓ run_shell touch a.*# in .*p always, in this project/s);
  await user.enter("p");
  await user.shows(/Allow run_shell touch a && touch b/);
  // A rule that is added while a call waits does not overrule its answer.
  await user.enter("/allow touch");
  await user.shows("arguments: touch");
  await user.enter("n");
  await user.shows("Over.");
  expect(existsSync(stack.path("b"))).toBe(false);
  await user.enter("/allow");
  await user.shows(/1 +touch a\n +2 +cd sub && touch a\n +3 +touch \[any arguments\]/);
  await user.enter("/revoke 3");
  await user.shows("No longer always allowed: touch");

  const statusOf = async (options) =>
    (await stack.calls([tool("run_shell", { command: "touch a" })], options)).run.status;
  const other = join(stack.outside, "other");
  mkdirSync(other);
  expect(await statusOf({ approve: "ask" })).toBe("completed");
  expect(await statusOf({ approve: "ask", roots: [other] })).toBe("waiting");
  await runs.stop("last");
  if (process.platform === "linux") {
    // Where the sandbox is broken the command would run unconfined, which is not what was allowed.
    const broken = join(stack.outside, "bin");
    mkdirSync(broken);
    writeFileSync(join(broken, "bwrap"), "#!/bin/sh\nexit 1", { mode: 0o755 });
    const { PATH } = stack.env;
    stack.env.PATH = `${broken}:${PATH}`;
    expect(await statusOf({ approve: "ask", sandbox: "auto" })).toBe("waiting");
    stack.env.PATH = PATH;
    await runs.stop("last");
  }
  const before = readFileSync(saved, "utf8");
  const write = tool("create_file", { path: saved, text: "" });
  expect((await stack.calls([write], { roots: [stack.home] })).results[0].text).toContain("Outlast's configuration");
  expect(readFileSync(saved, "utf8")).toBe(before);
  writeFileSync(saved, "commands = 1\n");
  expect(await statusOf({ approve: "ask" })).toBe("waiting");
  expect(await stack.events("last", "notice")).toMatchObject([{ text: expect.stringContaining("allowed.toml") }]);
});

test.skipIf(NO_TMUX)("plan mode, !command, /diff and esc", async ({ stack }) => {
  const [first, last] = [held(create("early")), held(say("Never said."))];
  stack.model.script([first, say("Step one."), create("made"), last]);
  const user = await chat(stack, ["--approve", "auto"]);
  await user.enter("!echo out; echo err > /dev/stderr; exit 3");
  await user.shows(/ out\n +err\n +exit 3.*With your next message: 1 echo-out\.out/s);
  await user.paste("! touch pasted\nMake it");
  await user.press("Enter");
  expect(JSON.stringify((await first.reached).body)).toContain("out\\nerr\\n[exit 3]");

  await user.press("BTab");
  await user.shows("plan mode: reads only");
  first.release();
  await user.shows(/Refused: plan mode is on.*Step one\..*\/go to carry/s);
  expect(existsSync(stack.path("early"))).toBe(false);
  await user.enter("/go");
  await last.reached;
  expect(stack.model.requests[2].last).toContain("Plan mode is off.");
  await user.enter("/diff");
  await user.shows(/1 file changed.*made new file\n 1 \+ new.*approve auto/s);

  await user.type("/mod");
  await user.shows("Show the models in use");
  await user.press("Escape");
  await user.shows(/esc stops.*approve auto/s);
  await user.press("C-u");
  await user.enter("!echo began; sleep 600");
  await user.shows(/ began\n/);
  await user.press("Escape");
  await user.shows(/began\n +stopped/);
  expect((await stack.outlast.runs.get("last")).status).toBe("running");
  await user.press("Escape");
  await user.shows("Stopped by the user.");
});

test("plan mode refuses commands, MCP tools and sub-agents' writes, whatever the approvals", async ({ stack }) => {
  const log = join(stack.outside, "mcp.log");
  const mcpServers = { u: { command: "node", args: [join(import.meta.dirname, "../support/mcp-server.js"), log] } };
  const calls = together(
    sh("touch a"),
    call("mcp__u__where"),
    call("delegate_async", { question: "Write", writes: true }),
    call("delegate_search", { questions: ["Write"] }),
    call("ls", { path: "." }),
  );
  stack.model.script(({ last }) =>
    last.includes("Plan mode is on") ? calls : last.endsWith("Write") ? create("b") : say("Ok"),
  );
  const options = { model: "local/m", approve: "none", allow: ["touch"], subagentWrites: true, mcpServers };
  const { id } = await stack.outlast.runs.start("Plan", { ...options, planning: true });
  await stack.outlast.runs.wait(id);

  const refused = (await stack.events(id, "result")).map(({ text }) => text.includes("plan mode is on"));
  expect(refused).toEqual([true, true, true, false, false]);
  expect(await stack.events(`${id}/1`, "result")).toMatchObject([{ tool: "create_file", error: true }]);
  expect(["a", "b"].filter((name) => existsSync(stack.path(name)))).toEqual([]);
});
