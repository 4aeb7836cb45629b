// What the conformance suite leaves out. Crashes and limits are handled alike for every CLI, so the quickest stands for all.
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect } from "vitest";
import { isAlive, test } from "../support/harness-stack.js";
import { overStdio } from "../support/mcp.js";
import { attempts, call, held, httpError, say, together } from "../support/model-server.js";

const HARNESS = "claude";
const LIBRARIES = ["openai", "adk", "hermes", "banna"];
const finish = call("final_answer", { answer: "42", confidence: 1, rationale: "So." });

test("when the worker dies, a CLI and a script's loop work on, a seat is launched again, and each step is billed once", async ({
  stack,
  on,
}) => {
  const { model, member, shell, lent } = await on(HARNESS);
  const { runs, fleets } = stack.outlast;
  const [second, never] = [held(shell("echo two >> log.txt")), held(say("Too late."))];
  let seated = [lent("run_python", { code: "print(6 * 7, 'planted')" }), never];
  stack.model.script((request) =>
    request.model === model ? seated : [shell("echo one >> log.txt"), second, say("Done.")],
  );
  const releases = [];
  await stack.outlast.registerBackend("mine", {
    access: ["write"],
    async run({ report }) {
      const bill = () => report({ type: "usage", tokens: { input_tokens: 5 } });
      await bill();
      await new Promise((release) => releases.push(release));
      await bill();
      return "Done.";
    },
  });
  // With no model named, it takes one that is newer than the bundled prices.
  const task = await runs.start("Log.", { harness: HARNESS, approve: "auto" });
  const fleet = await fleets.start("Why?", { strategy: "single", fleet: member, web: false, sandbox: "process" });
  const own = await runs.start("Go.", { harness: "mine", approve: "auto" });

  await Promise.all([second.reached, never.reached]);
  await expect.poll(() => stack.events(task.id, "result")).toHaveLength(1);
  await expect.poll(() => releases).toHaveLength(1);
  seated = [lent("final_answer", { answer: "42" })];
  await stack.kill("worker");
  second.release();
  releases[0]();

  const asked = (isSeat) => stack.model.requests.filter((request) => (request.model === model) === isSeat);
  const usage = { input_tokens: 300, output_tokens: 60, cost_usd: 0.0024 };
  expect(await runs.wait(task.id)).toMatchObject({ status: "completed", answer: "Done.", usage });
  expect(stack.readFile("log.txt")).toBe("one\ntwo\n");
  expect(asked(false)).toHaveLength(3);
  expect(await stack.events(task.id, "result")).toHaveLength(2);

  expect(await runs.wait(fleet.id)).toMatchObject({ outcome: { answer: "42" }, usage: { input_tokens: 200 } });
  expect(JSON.stringify(asked(true)[2].messages)).toContain("42 planted");
  expect(await stack.events(`${fleet.id}/r1-a0`, "result")).toHaveLength(2);

  expect(await runs.wait(own.id)).toMatchObject({ answer: "Done.", usage: { input_tokens: 10 } });
  expect(releases).toHaveLength(1);
});

test("a CLI that dies after it may have written is started again only by resume", async ({ stack, on }) => {
  const { shell } = await on(HARNESS);
  const never = held(say("Too late."));
  stack.model.script([shell("echo one >> log.txt; echo $PPID > pid"), never]);
  const { id } = await stack.outlast.runs.start("Log.", { harness: HARNESS, approve: "auto" });

  await never.reached;
  process.kill(Number(stack.readFile("pid")), "SIGKILL");
  const { cause, usage } = await stack.reaches(id, "paused");
  expect(cause).toContain("may have changed files");
  // It died before it could give its total, so its one reply is priced by Outlast's table.
  expect(usage.cost_usd).toBeCloseTo(0.0008, 6);
  expect(stack.model.requests).toHaveLength(2);

  stack.model.script([say("It was logged already.")]);
  await stack.outlast.runs.resume(id);
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ status: "completed", answer: "It was logged already." });
  expect(JSON.stringify(stack.model.requests[2].messages)).toMatch(/echo one.*You were cut off/);
  expect(stack.readFile("log.txt")).toBe("one\n");
});

test("a cap on cost ends a CLI in mid-turn, and one on time ends its commands too", async ({ stack, on }) => {
  const { model, shell } = await on(HARNESS);
  const { runs } = stack.outlast;
  const mark = `sleep 59.${Date.now()}`;
  const options = { harness: HARNESS, model, approve: "auto" };

  stack.model.script([shell(mark)]);
  const slow = await runs.start("Wait.", { ...options, maxWall: "10s" });
  await expect.poll(() => isAlive(mark)).toBe(true);
  stack.model.script([{ ...shell(mark), usage: { input: 1000, output: 100_000 } }]);
  const costly = await runs.start("Wait.", { ...options, maxCost: 0.01 });

  expect(await runs.wait(costly.id)).toMatchObject({ status: "limit", cause: expect.stringContaining("--max-cost") });
  expect(await runs.wait(slow.id)).toMatchObject({ status: "limit", cause: expect.stringContaining("--max-wall") });
  expect(await isAlive(mark)).toBe(false);
});

test("on Bedrock with AWS credentials, each loop keeps thinking, outlasts a rate limit, and gains no tool over MCP", async ({
  stack,
  on,
}) => {
  const { tried } = await on("hermes");
  stack.writeFile("credentials", "[work]\naws_access_key_id = AKIAPLANTED\naws_secret_access_key = planted\n");
  Object.assign(stack.env, {
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME: stack.model.url,
    AWS_SHARED_CREDENTIALS_FILE: stack.path("credentials"),
    AWS_PROFILE: "work",
    AWS_REGION: "eu-west-1",
  });
  const thought = together(
    say("Trying.", { thinking: "Hm." }),
    call("final_answer", { rationale: "None.", confidence: 0 }),
  );
  const own = call("terminal", { command: `touch ${stack.path("written")}` });
  const scripts = {
    openai: attempts(httpError(429), [thought, finish]),
    adk: [thought, finish],
    hermes: [thought, own, finish],
    banna: [thought, finish],
    refused: httpError(400, { message: "A planted refusal" }),
  };
  stack.model.script(({ model }) => scripts[model.replace("anthropic.", "")]);
  const fleet = [
    ...LIBRARIES.map((name) => `${name}@bedrock:anthropic.${name}`),
    "adk@bedrock:anthropic.refused",
  ].join();

  const mcp = await overStdio(stack, "--no-web");
  const { id } = await mcp.call("start_fleet", { question: "What is {it}?", strategy: "vote", fleet });

  const { agents } = await stack.outlast.runs.wait(id);
  const turns = await Promise.all(agents.map((agent) => stack.outlast.runs.get(`${id}/r1-${agent.id}`)));
  expect(turns.map(({ answer, cause }) => answer ?? cause)).toEqual([
    ...LIBRARIES.map(() => expect.stringMatching(/^42/)),
    expect.stringContaining("A planted refusal"),
  ]);
  for (const name of LIBRARIES) {
    const { messages, headers } = stack.model.requests.findLast(({ model }) => model === `anthropic.${name}`);
    expect(messages[1], name).toMatchObject({ text: "Trying.", thinking: ["Hm."], calls: [{ id: messages[2].id }] });
    expect(atob(headers.authorization.replace("Bearer bedrock-api-key-", ""))).toMatch(
      /Credential=AKIAPLANTED.*eu-west-1/,
    );
  }
  expect(() => stack.readFile("written")).toThrow("ENOENT");
  expect(tried).toEqual([]);

  for (const fleet of ["codex@cli*2", "mine@client:m*2", "hermes@direct:script//etc/hostname*2"])
    expect(await mcp.call("start_fleet", { question: "Well?", fleet })).toEqual({
      error: expect.stringMatching(/folders|outside/),
    });
  expect(await mcp.call("start_run", { task: "Go.", model: "harness/codex" })).toEqual({
    error: expect.stringContaining("another harness"),
  });
});

test("the mixed-fleet example runs with no key, and says how to add the loop that is missing", async ({
  stack,
  on,
}) => {
  await on("openai");
  const example = fileURLToPath(new URL("../../examples/library/mixed-fleet.js", import.meta.url));
  const env = { ...stack.env, OUTLAST_HERMES_PYTHON: "/no/python" };

  const { stdout, stderr } = await execa("node", [example], { cwd: stack.dir, env, extendEnv: false });

  for (const line of ["openai: 391", "adk: 391", "banna: 391", "guesser: 400", "The fleet answers 391"])
    expect(stdout).toContain(line);
  expect(stderr).toContain("To add Hermes Agent: /no/python -m pip install hermes-agent");
});
