import { getEventListeners } from "node:events";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect } from "vitest";
import { z } from "zod";
import { CallError, Outlast, UsageError } from "../../dist/lib/client/index.js";
import { scriptedModel } from "../../dist/lib/client/testing.js";
import { attempts, call, held, httpError, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";
import { NO_SANDBOX } from "../support/stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

const LIBRARY = fileURLToPath(new URL("../../dist/lib/client/index.js", import.meta.url));

const agentOf = (stack, options?) => stack.outlast.withConfig({ model: "local/m", sandbox: "process", ...options });
const heard = ({ messages }) => messages.flatMap(({ role, text }) => (role === "user" ? text : []));

test("ask, do and write are one conversation, which factual calls neither read nor join", async ({ stack }) => {
  stack.writeFile("notes.md", "\ufeffThe launch is in May.\r\n");
  stack.model.script(({ last, position }) => {
    const [, path] = /^Write this to the file (.*):/.exec(last) ?? [];
    if (path) return call("create_file", { path, text: "A haiku." });
    return say(
      /JSON Schema/.test(last) ? '{"month":"May"}' : /true now/.test(last) ? "NO\nIt is June." : `#${position}`,
    );
  });
  const agent = agentOf(stack);
  expect(await Promise.all([agent.ask("One."), agent.do("Two.")])).toEqual(["#0", "#1"]);

  const facts = await Promise.all([
    agent.search("launch"),
    agent.summarize("notes.md"),
    agent.check("It is May", { evidence: true }),
    agent.extract("When?", z.object({ month: z.string().describe("In English") })),
    agent.ask("Aside.", { memory: false }),
  ]);
  expect(facts).toEqual(["#0", "#0", { ok: false, evidence: "It is June." }, { month: "May" }, "#0"]);
  const asked = (words) => stack.model.requests.find(({ body }) => JSON.stringify(body.messages).includes(words));
  expect(asked("The launch is in May").offered).not.toContain("run_shell");
  expect(asked("In English").offered).not.toContain("create_file");
  expect(asked("true now").offered.filter((name) => /^(run_|create_|git_commit)/.test(name))).toEqual(["run_shell"]);

  const copy = agent.withConfig({ title: "A copy" });
  const path = await agent.write("A haiku, on May!");
  expect(path).toMatch(/\/a-haiku-on-may-\w{6}\.md$/);
  expect(existsSync(path)).toBe(true);
  expect(await copy.ask("Three.")).toBe("#2");
  expect((await agent.context()).map(({ content }) => content.slice(0, 4))).toEqual([
    "One.",
    "#0",
    "Two.",
    "#1",
    "Writ",
    "#3",
  ]);
  expect(await agentOf(stack, { resume: "last" }).context()).toEqual(await copy.context());
  expect(await agent.models("HAIKU")).toEqual(["anthropic/claude-haiku-5-5"]);
});

test("the context can be summarised, compacted and cleared", async ({ stack }) => {
  stack.model.script(({ tools }) => say(tools.length > 0 ? "Noted." : "The code is 7."));
  const agent = agentOf(stack);
  await agent.ask("Remember 7.");
  expect(await agent.contextSummarize()).toBe("The code is 7.");
  expect(await agent.context()).toHaveLength(2);
  expect(await agent.contextCompact()).toBe("The code is 7.");
  await agent.ask("And?");
  expect(heard(stack.model.requests.at(-1)).join()).toMatch(/^(?!.*Noted).*The code is 7.*Remember 7.*And\?$/s);
  expect((await agent.contextClear()).map(({ role }) => role)).toEqual(["system", "user", "assistant"]);
  expect(await agent.context()).toEqual([]);
});

test("skills are files, folders and prose, and a call's replace the agent's", async ({ stack }) => {
  stack.writeFile("style.md", "\ufeffUse British\r\nspelling.");
  stack.writeFile("pack/deep/haiku.md", "Five, seven, five.");
  stack.model.script(() => say("Right."));
  const agent = agentOf(stack, { skills: ["style.md", "Never say never."] });
  await agent.ask("One.");
  await agent.ask("Two.", { skills: ["pack"] });
  const [first, second] = stack.model.requests;
  expect(first.system).toContain("style.md\nUse British\nspelling.\n\nNever say never.");
  expect(second.system).toMatch(/^(?!.*British).*Five, seven, five/s);
  await expect(agent.ask("Three.", { skills: ["stlye.md"] })).rejects.toThrow(/stlye.md does not exist/);
});

test("bad input is refused before anything runs, and an answer that cannot be used is an error", async ({ stack }) => {
  const agent = agentOf(stack, { model: scriptedModel(['{"n":"one"}']) });
  expect(() => agent.withConfig({ modle: "x" })).toThrow(/Unknown option "modle"/);
  expect(() => new Outlast({ cwd: stack.path("missing") })).toThrow(/missing is not a folder/);
  const refusals = [
    [agent.ask("Hi", { timout: 5 }), /Unknown option "timout"/],
    [agent.ask("Hi", { cwd: "/" }), /Unknown option "cwd"/],
    [agent.check("So", { resume: "last" }), /Unknown option "resume"/],
    [agent.do(" "), /empty/],
    [agent.search("x", { timeout: "soon" }), /timeout: must be/],
    [agent.summarize("missing.md"), /missing.md is not a file/],
    [agent.extract("x", { n: "number" }), /zod 4/],
    [agent.until("x", { gate: "true", maxIter: 0 }), /maxIter: .*from 1 to 100/],
    [agent.until("x", { gate: " " }), /must be a command/],
    [agent.review({ base: "main" }), /no local diff/],
    [agent.gate(["npm", "test"]), /gate takes a string/],
    [agent.gate("true", { timeout: 600_000 }), /option timeout: .*at most a day/],
    [agent.check("So", { evidence: "no" }), /option evidence/],
    [agent.challenge(agent, "A claim"), /must be an object/],
    [Outlast.models({}), /takes a string/],
    [agent.challenge(agent.withConfig({ memory: false })), /no claim/],
    [agent.debate("gpt", "x"), /must be an Outlast/],
  ];
  await Promise.all(
    refusals.map(([made, message]) =>
      expect(made).rejects.toSatisfy((error) => error instanceof UsageError && message.test(error.message)),
    ),
  );
  expect(await agent.runs.list({ here: true })).toEqual([]);

  await expect(agent.extract("x", z.object({ n: z.number() }))).rejects.toThrow(/does not fit.*expected number/);
  stack.writeFile("stale.md", "From last week.");
  for (const path of ["x.md", "stale.md"]) await expect(agent.write("x", { path })).rejects.toThrow(CallError);
  expect(await agent.context()).toEqual([]);
});

test.skipIf(NO_SANDBOX)(
  "events stream, an abort stops the run, and nothing waits for a person who is not there",
  async ({ stack }) => {
    const reply = held(say("Late."));
    stack.model.script([call("allow_host", { host: "localhost" }), reply]);
    const agent = agentOf(stack, { sandbox: "auto" });
    const controller = new AbortController();
    const { signal } = controller;
    const seen = [];
    const calls = Promise.allSettled([
      agent.ask("Go.", { signal, onUpdate: ({ events }) => seen.push(...events.map(({ type }) => type)) }),
      agent.ask("Queued.", { signal }),
    ]);
    expect(getEventListeners(signal, "abort")).toEqual([]);
    expect((await reply.reached).last).toContain("nobody to ask");
    await expect.poll(() => seen).toContain("result");
    controller.abort(new Error("Enough."));
    expect((await calls).map(({ reason }) => reason.message)).toEqual(["Enough.", "Enough."]);
    expect(await agent.runs.list({ here: true })).toMatchObject([{ status: "stopped" }]);
  },
);

test("a gate needs no model, and its timeout ends the whole process group", async ({ stack }) => {
  const agent = stack.outlast.withConfig({ sandbox: "process" });
  const slow = "sleep 60 & echo $! > pid; wait";
  const gates = [agent.gate("true"), agent.gate("exit 3"), agent.gate(slow, { timeout: 1 })];
  expect(await Promise.all(gates)).toEqual([true, false, false]);
  await expect
    .poll(async () => (await execa({ reject: false })`ps -o stat= -p ${Number(stack.readFile("pid"))}`).stdout)
    .toMatch(/^Z?$/);
});

test("a killed script resumes, and no finished call is billed again", async ({ stack }) => {
  const inFlight = held(say("Third."));
  stack.model.script(({ last }) => (last === "Three." ? inFlight : say(`Re: ${last.slice(0, 4)}`)));
  stack.writeFile(
    "job.mjs",
    `import { Outlast } from ${JSON.stringify(LIBRARY)};
    const agent = new Outlast({ name: "job", model: "local/m", sandbox: "process" });
    const answers = [await agent.ask("One."), await agent.gate("echo ran >> gate.log")];
    answers.push(...(await Promise.all(["Two.", "Two."].map((prompt) => agent.ask(prompt, { memory: false })))));
    console.log(JSON.stringify([...answers, await agent.ask("Three."), (await agent.context()).length]));`,
  );
  const start = () =>
    execa(process.execPath, ["job.mjs"], { cwd: stack.dir, env: stack.env, extendEnv: false, reject: false });
  const first = start();
  await inFlight.reached;
  first.kill("SIGKILL");
  await first;

  const second = start();
  inFlight.release();
  const { stdout, stderr, exitCode } = await second;
  expect([stderr, exitCode]).toEqual(["", 0]);
  expect(JSON.parse(stdout)).toEqual(["Re: One.", true, "Re: Two.", "Re: Two.", "Third.", 4]);
  expect(stack.model.requests.map(({ last }) => last)).toEqual(["One.", "Two.", "Two.", "Three."]);
  expect(stack.readFile("gate.log")).toBe("ran\n");
});

test("a named script keeps the calls before a change, in any order, and makes those after it anew", async ({
  stack,
}) => {
  stack.model.script(() => say(`#${stack.model.requests.length}`));
  const script = async (second, searches) => {
    const agent = agentOf(stack, { name: "changed" });
    const answers = { first: await agent.ask("One.") };
    for (const goal of searches) answers[goal] = await agent.search(goal);
    return { ...answers, second: await agent.do(second), after: await agent.search("z") };
  };
  const before = await script("Two.", ["x", "y"]);
  expect(await script("Two.", ["y", "x"])).toEqual(before);
  expect(await script("Another.", ["x", "y"])).toEqual({ ...before, second: "#6", after: "#7" });
});

test("a named script takes up the call that it failed at, but not one that it went past", async ({ stack }) => {
  const replies = {
    Caught: attempts(httpError(400), say("Too late.")),
    Count: attempts(say("Many."), say("3")),
    Finish: [call("ls"), say("Finished.")],
  };
  stack.model.script(({ messages }) => replies[/^\w+/.exec(heard({ messages })[0])[0]]);
  const script = async (maxSteps) => {
    const agent = agentOf(stack, { name: "failing-1.2", memory: false });
    const caught = await agent.ask("Caught").catch((error) => error.run.status);
    return [caught, await agent.extract("Count", z.number()), await agent.ask("Finish", { maxSteps })];
  };
  await expect(script(1)).rejects.toThrow(/not one JSON value/);
  await expect(script(1)).rejects.toMatchObject({ run: { status: "limit" } });
  expect(await script(2)).toEqual(["failed", 3, "Finished."]);
  expect(stack.model.requests).toHaveLength(5);
});

test.skipIf(NO_TMUX)("a terminal shows a line that moves, and then what the call came to", async ({ stack }) => {
  const reply = held(say("Two \x1b[2Jfound.\nMore."));
  stack.model.script([reply]);
  stack.writeFile(
    "job.mjs",
    `import { Outlast } from ${JSON.stringify(LIBRARY)};
    await new Outlast({ model: "local/m" }).search("open items");`,
  );
  const screen = await terminal(stack, ["job.mjs"], { program: [] });
  await screen.shows(/[⠋-⠿] search · open items · [\d.]+s/);
  reply.release();
  await screen.shows(/^✓ search · [\d.]+s · Two \\x1b\[2Jfound\.\n\[exit 0\]/);
});

test("a scripted model calls real tools, and a bad script is refused", async ({ stack }) => {
  const model = scriptedModel([{ calls: [tool("create_file", { path: "a.txt", text: "a" })] }, "Done."]);
  expect(await agentOf(stack, { model }).write("a", { path: "a.txt" })).toBe(stack.path("a.txt"));
  await execa({ cwd: stack.dir })`git init`;
  stack.writeFile(".gitignore", "out.txt");
  const shell = scriptedModel([{ calls: [tool("run_shell", { command: "echo b > out.txt" })] }, "Done."]);
  expect(await agentOf(stack, { model: shell }).write("b", { path: "out.txt" })).toBe(stack.path("out.txt"));
  expect(() => scriptedModel([{}])).toThrow(/needs text, calls or both/);
});
