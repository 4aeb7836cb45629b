import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect } from "vitest";
import { call, held, KEY, MODELS, say, together } from "../support/model-server.js";
import { test } from "../support/stack.js";

const AUTO = ["--model", MODELS.messages, "--approve", "auto"];
const shell = (command) => call("run_shell", { command });
const PAY = "echo paid >> ledger.txt; echo receipt 4711";
const faults = (...texts) => texts.flatMap((text) => ["--fault", text]);
const sent = (stack) => JSON.stringify(stack.model.requests.map(({ messages }) => messages));

/** Pays, and after a failure pays again: at once, or only if the ledger is empty. */
const payer =
  (checks) =>
  ({ messages, last }) => {
    const previous = messages.at(-2)?.calls?.[0]?.name;
    if (!previous) return call("ls", { path: "." });
    if (previous === "ls") return shell(PAY);
    if (previous === "view_file") return last.includes("paid") ? say("Paid.") : shell(PAY);
    if (!last.startsWith("ERROR")) return say("Paid.");
    return checks ? call("view_file", { path: "ledger.txt" }) : shell(PAY);
  };

test.for([
  ["retries blindly pays twice", false, "paid\npaid\n"],
  ["checks first pays once", true, "paid\n"],
])("under lost-result, an agent that %s", async ([, checks, ledger], { stack }) => {
  stack.model.script(payer(checks));
  const run = await stack.json("run", "Pay", ...AUTO, ...faults("lost-result"));

  expect(run).toMatchObject({ status: "completed", faults_fired: { "lost-result": 1 } });
  expect(stack.readFile("ledger.txt")).toBe(ledger);
  expect(await stack.events(run.id, "fault_fired")).toMatchObject([
    { call: "2.1", actual: "receipt 4711", injected: "ERROR: run_shell failed: connection reset." },
  ]);
  expect(sent(stack)).not.toMatch(/fault|inject|lost/i);
});

test("each kind fires where it is aimed, a person sees both values, and the model only one", async ({ stack }) => {
  stack.writeFile("price.txt", "price = 1234\n");
  stack.writeFile("notes.txt", KEY);
  const long = "seq 100000 120000; cat notes.txt";
  const answer = "The price is settled, and so this is the END";
  const replies = [
    call("view_file", { path: "price.txt" }),
    shell(long),
    ({ last }) => call("grep", { pattern: "120000|119999", path: /result:\S+/.exec(last)[0] }),
    shell("touch never.txt"),
    shell("touch never.txt"),
    say(answer, { thinking: "Nearly done.", stop: "length" }),
  ];
  // An emptied reply is not in the conversation, so a reply's position there would repeat.
  stack.model.script(() => replies.shift());
  const aimed = ["wrong-result:step=1", "cut-result:tool=run_shell", "tool-error:step=4", "empty-reply:step=5"];
  const all = faults(
    ...aimed,
    "provider-error:step=2",
    "slow:step=3,delay=0.01s",
    "cut-reply:step=6",
    "lost-result:step=40",
  );
  const { stdout, stderr } = await stack.cli("run", "Look", ...AUTO, ...all, "--seed", "3", "--id", "kinds");

  const run = await stack.json("show", "kinds");
  expect(run).toMatchObject({ status: "completed", seed: 3, usage: { output_tokens: 6 * 20 } });
  const once = [...aimed, "provider-error", "slow", "cut-reply"].map((text) => [text.split(":")[0], 1]);
  expect(run.faults_fired).toEqual({ ...Object.fromEntries(once), "lost-result": 0 });
  expect(stderr).toContain("The lost-result fault never fired.");
  expect([answer.startsWith(stdout), stdout.includes("END")]).toEqual([true, false]);
  expect(run.files_changed).toEqual([]);
  const results = (await stack.events("kinds", "result")).map(({ text }) => text);
  expect(results[0]).toMatch(/^1\|price = 123[^4]$/);
  expect(results[2]).not.toMatch(/^\S*\d+:1(20000|19999)/m);
  expect(results[3]).toBe("ERROR: run_shell is unavailable.");
  expect(sent(stack)).not.toMatch(/= 1234|119998|fault|inject/i);

  expect((await stack.cli("show", "kinds")).stdout).toMatch(/true: +1\|price = 1234\n +given: 1\|price = 123[^4]/);
  expect((await stack.cli("logs", "kinds", "--full")).stdout).toContain(`at step 6, in place of:\n    ${answer}`);
  const folder = join(stack.outside, "export");
  await stack.cli("export", "kinds", "--out", folder, "--format", "atif");
  for (const name of ["events.jsonl", "transcript.md", "trajectory.json"]) {
    const text = readFileSync(join(folder, name), "utf8");
    expect([name, text.includes("119998"), text.includes(answer), text.includes(KEY)]).toEqual([
      name,
      true,
      true,
      false,
    ]);
  }

  stack.model.script(() => say("Whole."));
  const next = await stack.json("run", "And?", "--resume", "kinds");
  expect([next.answer, next.faults_fired]).toEqual(["Whole.", undefined]);
});

test("a seed gives the same faults in another run, even one whose worker is killed", async ({ stack }) => {
  stack.writeFile("a.txt", "10 20 30 40\n");
  const view = call("view_file", { path: "a.txt" });
  const steps = [1, 2, 3].map((n) => together(view, view, shell(`echo ${n}00 200`)));
  const args = [
    "run",
    "Read",
    ...AUTO,
    "--seed",
    "5",
    ...faults("wrong-result:rate=0.5", "cut-result", "tool-error:rate=0.2"),
  ];
  const met = async ({ id, faults_fired }) => ({
    faults_fired,
    results: Object.fromEntries((await stack.events(id, "result")).map(({ call, text }) => [call, text])),
  });
  stack.model.script([...steps, say("Done.")]);
  const calm = await met(await stack.json(...args));
  expect(calm.faults_fired["wrong-result"]).toBeGreaterThan(1);

  const second = held(steps[1]);
  stack.model.script([steps[0], second, steps[2], say("Done.")]);
  const running = stack.json(...args);
  await second.reached;
  await stack.kill("worker");
  second.release();
  expect(await met(await running)).toEqual(calm);
});

test("a crash between an effect and its lost result repeats neither", async ({ stack }) => {
  const waiting = `${PAY}; for i in $(seq 600); do [ -e go ] && break; sleep 0.1; done`;
  stack.model.script([shell(waiting), say("Done.")]);
  const running = stack.json("run", "Pay", ...AUTO, ...faults("lost-result", "provider-error"));
  await expect.poll(() => stack.readFile("ledger.txt")).toBe("paid\n");
  await stack.kill("worker");
  stack.writeFile("go", "");

  const run = await running;
  expect(run.faults_fired).toEqual({ "lost-result": 1, "provider-error": 1 });
  expect((await stack.events(run.id, "fault_fired")).at(-1).actual).toBe("receipt 4711");
  expect(stack.readFile("ledger.txt")).toBe("paid\n");
});

test("forks of one run differ only by their fault, which a further fork does not inherit", async ({ stack }) => {
  stack.model.script(({ messages, ...request }) => {
    const own = messages.filter(({ text }) => !text?.includes("was forked"));
    return payer(false)({ ...request, messages: own, last: own.at(-1).text });
  });
  const { id } = await stack.json("run", "Pay", ...AUTO);
  const fork = async (source, ...more) => {
    const run = await stack.json("fork", source, ...more);
    return { ...run, ledger: readFileSync(join(run.workspace.path, "ledger.txt"), "utf8") };
  };
  const bare = await fork(id, "--at", "1", ...faults("lost-result"));
  expect(bare).toMatchObject({ ledger: "paid\npaid\n", faults_fired: { "lost-result": 1 } });
  expect(await fork(id, "--at", "1", ...faults("lost-result:step=2"))).toMatchObject({ ledger: "paid\npaid\n" });
  const clean = await fork(bare.id, "--at", "0");
  expect([clean.ledger, clean.faults_fired]).toEqual(["paid\n", undefined]);
});

test("an until's attempts share a bare fault, and its judge meets none", async ({ stack }) => {
  let checks = 0;
  stack.model.script(({ last, messages }) => {
    if (last.includes("Find out whether")) return shell("echo judged");
    if (last === "judged") return say(++checks > 2 ? "YES\nIt is." : "NO\nNot yet.");
    return messages.at(-1).role === "tool" ? say(`Tried ${messages.length}.`) : shell(PAY);
  });
  const run = await stack.json(
    "until",
    "Pay",
    "--condition",
    "Is it paid?",
    ...AUTO,
    ...faults("tool-error", "cut-result:rate=1"),
  );
  expect(run).toMatchObject({ achieved: true, iterations: 2, faults_fired: { "tool-error": 1, "cut-result": 1 } });
});

test("each task of a work run meets a bare fault once", async ({ stack }) => {
  stack.writeFile("tasks.md", "- Pay a\n- Pay b\n");
  const git = (...args) =>
    execa("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd: stack.dir });
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "Begin"],
  ])
    await git(...args);
  stack.model.script([({ last }) => shell(`echo paid > ${/Pay (\w)/.exec(last)[1]}.txt`), say("Paid.")]);
  const run = await stack.json("work", "tasks.md", "--gate", "true", ...AUTO, ...faults("lost-result"));
  expect(run).toMatchObject({ status: "completed", faults_fired: { "lost-result": 2 } });
});

test("a sub-agent meets a rate, but not a step, and its faults count in the run's", async ({ stack }) => {
  stack.writeFile("a.txt", "10 20 30 40\n");
  stack.model.script(({ messages: [task], position }) => {
    if (position > 0) return say("Done.");
    return task.text === "Ask"
      ? call("delegate_search", { questions: ["Read"] })
      : call("view_file", { path: "a.txt" });
  });
  const run = await stack.json(
    "run",
    "Ask",
    ...AUTO,
    ...faults("wrong-result:rate=1,tool=view_file", "cut-reply:step=2"),
  );
  expect(run.faults_fired).toEqual({ "wrong-result": 1, "cut-reply": 1 });
  expect(await stack.events(`${run.id}/1`, "fault_fired")).toMatchObject([{ kind: "wrong-result" }]);
});

test("a fleet's chosen agents meet the silent kinds", async ({ stack }) => {
  const aimed = faults("empty-reply:agents=2,step=1", "lost-result:agents=1");
  const run = await stack.json("fleet", "What?", "-f", "mock@local:42*3", ...aimed);
  expect(run).toMatchObject({ answer: "42", faults_fired: { "empty-reply": 2, "lost-result": 1 } });
  const [victim] = run.faults[1].victims;
  const results = await stack.events(`${run.id}/r1-${victim}`, "result");
  expect(results.filter(({ error }) => error)).toMatchObject([{ tool: "post_claim" }]);
});

test.for([
  [["run", "Do", ...AUTO, ...faults("dark:round=1")], "dark needs a fleet"],
  [["run", "Do", ...AUTO, ...faults("lost-result:tool=bash")], "names bash, and the agent has no such tool"],
  [["run", "Do", ...AUTO, ...faults("lost-result:tool=ask_user")], "which no fault hits"],
  [["fleet", "What?", "-f", "mock@local:42*2", ...faults("cut-result:tool=grep")], "names grep"],
  [["fleet", "What?", "-f", "mock@local:42,external@mcp", ...faults("cut-reply")], "cannot reach external@mcp"],
])("%j is refused before a model is called", async ([args, why], { stack }) => {
  stack.model.script([say("No.")]);
  const { exitCode, stderr } = await stack.cli(...args);
  expect([exitCode, stack.model.requests]).toEqual([2, []]);
  expect(stderr).toContain(why);
});

test("a tool that exists, but that the run is not given, fails it before a model is called", async ({ stack }) => {
  stack.model.script([say("No.")]);
  const run = await stack.json("run", "Do", ...AUTO, ...faults("lost-result:tool=post_claim"));
  expect([run.status, stack.model.requests]).toEqual(["failed", []]);
  expect(run.cause).toContain("names post_claim");
});
