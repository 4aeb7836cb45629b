import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { example, extension, install, stored } from "../support/extensions.js";
import { overStdio } from "../support/mcp.js";
import { call, held, KEY, MODELS, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const texts = (events) => events.map(({ text }) => text);
test("the example works in a run, in a fleet and over MCP, beside broken ones", async ({ stack }) => {
  stack.writeFile("DEPLOYED", "v1.4");
  install(stack, {
    "deploys.ts": `\ufeff${example("extensions/deploys.ts").replaceAll("\n", "\r\n")}`,
    "exits.js": "console.log('noise'); process.exit(3);",
    "twin.mjs": extension(`reg.command("deploys", () => "");`),
    "typo.ts": "export function setup( {",
    "wrong.js": extension(`reg.on("after_tools", () => {});`),
  });
  const { run, results } = await stack.calls([tool("deploy_status")], { approve: "off" });
  expect(texts(results)).toEqual(["v1.4"]);
  expect(texts(await stack.events(run.id, "notice"))).toEqual(
    matching(/exits.js.*status 3/, /twin.mjs.*\/deploys is taken/, /typo.ts was not loaded/, /wrong.js.*"after_tool"/),
  );
  const fleet = await stack.outlast.fleets.start("What?", { fleet: "mock@local:42", strategy: "single", web: false });
  await stack.outlast.runs.wait(fleet.id);

  const { call } = await overStdio(stack);
  expect(await call("deploy_status")).toEqual({ text: "v1.4" });
  await call("ls");
  expect(stored(stack, "deploys/tools.log")).toEqual(["deploy_status", "final_answer", "deploy_status", "ls"]);
});

test.skipIf(NO_TMUX)("the chat has the example's command, shows skills, and reloads", async ({ stack }) => {
  stack.writeFile("DEPLOYED", "v1.4");
  install(stack, { "deploys.ts": example("extensions/deploys.ts"), "late.js": "export const nothing = 1;" });
  const user = await terminal(stack, ["--model", stack.script([{ text: "Unused." }])]);
  await user.shows(/late.js was not loaded/);
  install(stack, { "late.js": extension(`reg.command("hello", (_, name) => "Hello, " + name);`) });
  const exchanges = {
    "/deploys": "v1.4",
    "/reload": "5 skills and 2 extensions",
    "/extensions": /late +\/hello/,
    "/hello Ada": "Hello, Ada",
    "/skills": "coding-patterns",
    "/skill write_docs": "Choose the page",
  };
  for (const [line, reply] of Object.entries(exchanges)) {
    await user.enter(line);
    await user.shows(reply);
  }
});

test("each hook fires, with the run's environment and no provider's key", async ({ stack }) => {
  stack.env.TEAM = "blue";
  install(stack, {
    "hooks.js": extension(`
      reg.on("before_turn", (_, prompt) => [prompt, process.env.TEAM, process.env.ANTHROPIC_API_KEY].join("|"));
      reg.on("before_tool", (_, name) => { if (name === "ls") throw new Error("No listing."); });
      reg.on("after_tool", (_, name, out) => out.toUpperCase());
      reg.on("after_tool", (_, name, out) => out + "!");
      reg.on("approval", (agent, { tool }) => { log(agent, "approval", tool); throw new Error("No pager."); });
      reg.on("compact", () => "All was well.");
      reg.on("after_turn", (agent, answer, status) => log(agent, status, answer));`),
  });
  stack.model.script([call("ls"), call("create_file", { path: "a", text: "a" }), say("Made.")]);
  expect(stack.env.ANTHROPIC_API_KEY).toBe(KEY);
  const { runs } = stack.outlast;
  const { id } = await runs.start("Make it", { model: MODELS.messages });
  await stack.reaches(id, "waiting");
  await runs.approve(id);
  await runs.wait(id);
  expect(JSON.stringify(stack.model.requests[0].messages)).toContain('Make it|blue|"');
  expect(texts(await stack.events(id, "result"))).toEqual([
    "ERROR: REFUSED BY THE EXTENSION HOOKS: NO LISTING.!",
    "CREATED A.!",
  ]);
  await expect.poll(() => stored(stack, "hooks/log")).toEqual(["approval create_file", "completed Made."]);
  expect(texts(await stack.events(id, "notice"))).toEqual(["The approval hook of hooks failed. No pager."]);

  stack.model.script(() => say("A summary."));
  const compacting = await runs.wait((await runs.compact(id)).id);
  expect(texts(await stack.events(compacting.id, "compacted"))).toEqual(matching(/<summary>\nAll was well\./));
});

test("a credential of --pass-env is masked in what a hook tells the model", async ({ stack }) => {
  stack.env.DEPLOY = "plain-looking-value";
  install(stack, { "hooks.js": extension(`reg.on("before_turn", () => "Use " + process.env.DEPLOY);`) });
  const { run } = await stack.calls([tool("ls")], { passEnv: ["DEPLOY"] });
  expect(texts(await stack.events(run.id, "message"))).toContain("Use [DEPLOY]");
});

test("the last policy rules, short of --approve off, and refuses for as long as it is broken", async ({ stack }) => {
  install(stack, {
    "a.js": extension(`reg.approval(() => "refuse");`),
    "b.js": extension(`reg.approval((_, { args }) => args.text);`),
  });
  const create = (text) => tool("create_file", { path: text, text });
  const { results } = await stack.calls(["allow", "refuse", "yes"].map(create), { approve: "ask" });
  expect(texts(results)).toEqual(matching(/^Created/, /policy of b\.$/, /must return/));
  expect(texts((await stack.calls([create("allow")], { approve: "off" })).results)).toEqual(matching(/--approve off/));
  const { call: served } = await overStdio(stack, "--write");
  expect((await served("create_file", create("ask").args)).error).toMatch(/wants a person/);

  const late = held(call("create_file", { path: "late", text: "allow" }));
  stack.model.script([late, say("Done.")]);
  const { id } = await stack.outlast.runs.start("Go.", { model: MODELS.chat, approve: "auto" });
  await late.reached;
  install(stack, { "b.js": "export function setup( {" });
  late.release();
  await stack.outlast.runs.wait(id);
  expect(texts(await stack.events(id, "result"))).toEqual(matching(/Refused by the approval policy of b: /));
  expect(existsSync(stack.path("late"))).toBe(false);

  const next = await stack.calls([[create("allow"), tool("ls")]]);
  expect(texts(next.results)).toEqual(matching(/Refused by the approval policy of b: /, /^allow/));
  expect(texts(await stack.events(next.run.id, "notice"))).toEqual(matching(/b.js was not loaded.*Its guard stands/));
  expect((await served("create_file", create("allow").args)).error).toMatch(/policy of b: /);
  install(stack, { "b.js": extension("") });
  expect((await served("create_file", create("allow").args)).error).toMatch(/policy of a\.$/);
  install(stack, { "b.js": "export function setup( {" });
  expect((await served("create_file", create("allow").args)).error).toMatch(/policy of a\.$/);
});

test("a guard that has never loaded refuses calls, wherever its hook is written", async ({ stack }) => {
  const hook = extension(`reg.on("before_tool", () => { throw new Error("No."); });`);
  const kinds = {
    typo: { "typo.js": `${hook} {` },
    policy: { "policy.js": `${extension(`reg.approval(() => "refuse");`)} {` },
    wide: { "wide.ts": Buffer.from(`\ufeff${hook}`, "utf16le") },
    team: { "team/index.js": `export { setup } from "./rules.js";`, "team/rules.js": `${hook} {` },
    shared: { "shared.js": `export { setup } from "team-rules";` },
    twin: { "twin.js": extension(""), "twin.mjs": hook },
  };
  for (const [name, files] of Object.entries(kinds)) {
    install(stack, files);
    const { results } = await stack.calls([tool("create_file", { path: "a", text: "a" })]);
    expect(texts(results)).toEqual(matching(new RegExp(`Refused by the (extension|approval policy of) ${name}: `)));
    rmSync(join(stack.home, "extensions"), { recursive: true });
  }
  expect(existsSync(stack.path("a"))).toBe(false);
});

test("a folder adds a skill and a strategy, and a reload reaches the service", async ({ stack }) => {
  install(stack, {
    "team/index.ts": `import { word } from "./word.ts";${extension(`
      reg.skill({ name: "house-style", description: "Ours.", instructions: word });
      reg.strategy("./majority.ts");
      reg.tool({ name: "grep", description: "Taken.", run() {} });`)}`,
    "team/word.ts": `export const word: string = "Before.";`,
    "team/majority.ts": example("strategies/first-majority.ts"),
  });
  const read = () => stack.calls([tool("read_skill", { name: "house-style" })]);
  const { run, results } = await read();
  expect(texts(results)).toEqual(["Before."]);
  expect(texts(await stack.events(run.id, "notice"))).toEqual(matching(/grep of team was left out/));
  install(stack, { "team/word.ts": `export const word = "After.";` });
  stack.outlast.extensions.reload();
  expect(texts((await read()).results)).toEqual(["After."]);

  const fleet = await stack.outlast.fleets.start("What?", { fleet: "mock@local:42*2", strategy: "first-majority" });
  expect((await stack.outlast.runs.wait(fleet.id)).outcome.answer).toBe("42");
  expect((await stack.cli("list", "extensions")).stdout).toBe("team  grep, skill house-style, strategy majority.ts");
});

test("a harness answers a turn, and takes a seat in a fleet with Outlast's tools", async ({ stack }) => {
  install(stack, {
    "loop.js": extension(`
      reg.harness({ name: "mine", summary: "Ours.", access: ["read", "lent"], async run(turn) {
        await turn.report({ type: "usage", tokens: { input_tokens: 9 }, cost_usd: 0.5 });
        if (turn.access === "lent") await turn.call(turn.tools.at(-1).name, { answer: turn.model, rationale: "So." });
        return turn.access + ": " + turn.prompt;
      } });`),
  });
  const { runs, fleets } = stack.outlast;
  const run = await runs.wait((await runs.start("Echo.", { harness: "mine" })).id);
  expect(run).toMatchObject({ answer: "read: Echo.", usage: { input_tokens: 9, cost_usd: 0.5 } });
  await expect(runs.start("Echo.", { harness: "mine", approve: "auto" })).rejects.toThrow(/^mine can only read/);
  await expect(runs.start("Echo.", { harness: "mien" })).rejects.toThrow(/No harness is named "mien".*, mine\./);
  const fleet = await fleets.start("What?", { fleet: "mine@extension:42", strategy: "single" });
  expect((await runs.wait(fleet.id)).outcome.answer).toBe("42");
});
