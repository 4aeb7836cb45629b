import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect } from "vitest";
import { scriptedModel } from "../../dist/lib/client/testing.js";
import { attempts, call, httpError, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import { historyOf } from "../support/temporal.js";

const agentOf = (stack, options?) => stack.outlast.withConfig({ model: "local/m", sandbox: "process", ...options });
const verdict = (word, changes = "none") => `VERDICT: ${word}\nFINDINGS: Seen.\nCHANGES: ${changes}`;
const git = (stack, ...args) =>
  execa("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd: stack.dir });

test("until fixes a real test through a worker's death, and repeats no attempt and no gate", async ({ stack }) => {
  stack.writeFile("sum.mjs", "export const sum = (a, b) => a - b;\n");
  stack.writeFile(
    "check.mjs",
    `import assert from "node:assert"; import { sum } from "./sum.mjs";
    assert.equal(sum(2, 3), 5, "sum gave " + sum(2, 3));`,
  );
  // The second gate stands still until it is let go, so that the worker dies in the middle of it.
  const gate =
    "echo ran >> gate.log; while [ $(wc -l < gate.log) = 2 ] && [ ! -e go ]; do sleep 0.05; done; node check.mjs";
  const edit = (oldText, newText) => call("replace_text", { path: "sum.mjs", edits: [{ oldText, newText }] });
  stack.model.script([edit("a - b", "a * b"), say("Multiplied."), edit("a * b", "a + b"), say("Added.")]);

  const flags = ["--gate", gate, "--model", "local/m", "--approve", "auto", "--id", "until"];
  const running = stack.cli("until", "Mend the sum", ...flags, "--json");
  await expect.poll(() => stack.readFile("gate.log")).toBe("ran\nran\n");
  await stack.kill("worker");
  stack.writeFile("go", "");

  const { stdout, stderr, exitCode } = await running;
  expect(JSON.parse(stdout)).toMatchObject({
    status: "completed",
    achieved: true,
    iterations: 2,
    result: { report: "Added." },
  });
  expect(exitCode).toBe(0);
  expect(stderr).toMatch(/gate: red\nattempt 1.*replace_text sum.mjs.*gate: red\nattempt 2.*gate: green/s);
  expect(stack.readFile("gate.log")).toBe("ran\nran\nran\n");
  expect(stack.model.requests.map(({ last }) => /sum gave (\S+)/.exec(last)?.[1])).toEqual([
    "-1",
    undefined,
    "6",
    undefined,
  ]);

  const payloads = [...(await historyOf(stack, "until")).matchAll(/"data":\s*"([^"]+)"/g)]
    .map(([, data]) => atob(data))
    .join();
  expect(payloads).toContain("fingerprint");
  expect(payloads).not.toMatch(/Mend the sum|sum gave|Multiplied|check\.mjs/);

  expect(await agentOf(stack).until("Mend the sum", { gate: "node check.mjs" })).toMatchObject({
    achieved: true,
    iterations: 0,
    report: null,
  });
  expect(stack.model.requests).toHaveLength(4);
});

test("until stops at the caller's count, and its judge remembers nothing", async ({ stack }) => {
  stack.model.script(({ last }) =>
    say(/true now/.test(last) ? "NO\nStill untidy." : "Tried. Give me ten more attempts."),
  );
  const agent = agentOf(stack);
  await agent.ask("Use tabs.");
  const result = await agent.until("Tidy up", { maxIter: 2 });
  expect(result).toMatchObject({ achieved: false, iterations: 2, last_gate: { ok: false, output: "Still untidy." } });
  expect(stack.model.requests.map(({ position }) => position)).toEqual([0, 1, 0, 2, 0]);
  expect(stack.model.requests[3].last).toContain("Still untidy.");
  expect(await agent.context()).toHaveLength(6);
  expect(await stack.cli("wait", "last")).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/^Not achieved in 2/),
  });
});

test("a gate that a stop cut off runs again only on resume", async ({ stack }) => {
  const { patterns, runs } = agentOf(stack, { model: scriptedModel(["Unused."]) });
  const gate = "echo ran >> gate.log; [ $(wc -l < gate.log) = 2 ] || sleep 60";
  const { id } = await patterns.start({ pattern: "until", subject: "Pass", gate });
  await expect.poll(() => stack.readFile("gate.log")).toBe("ran\n");
  expect(await runs.stop(id)).toMatchObject({ status: "stopped" });
  await runs.resume(id);
  expect(await runs.wait(id)).toMatchObject({ achieved: true, iterations: 0 });
});

test("a failed judge or an unclear verdict fails the run, and resume asks again", async ({ stack }) => {
  stack.model.script([attempts(httpError(400), say("Probably.")), say("YES\nI looked.")]);
  const failed = await stack.cli("check", "It works", "--model", "local/m");
  expect([failed.stdout, failed.exitCode]).toEqual(["", 1]);
  const { runs } = stack.outlast;
  const again = async (changes?) => runs.wait((await runs.resume("last", changes)).id);
  expect(await again()).toMatchObject({ status: "failed", cause: expect.stringMatching(/unclear.*Probably/) });
  expect(await again()).toMatchObject({ status: "completed", passed: true, answer: "YES\nI looked." });
});

test("review reads the local diff, with new files and without secrets, and leaves the index alone", async ({
  stack,
}) => {
  stack.model.script([say(verdict("REQUEST_CHANGES", "Add a test."))]);
  await git(stack, "init", "-b", "main");
  stack.writeFile("a.js", "old\n");
  await git(stack, "add", ".");
  await git(stack, "commit", "-m", "One");
  await git(stack, "checkout", "-b", "topic");
  stack.writeFile("a.js", "committed\n");
  await git(stack, "commit", "-am", "Two");
  await expect(agentOf(stack).review()).rejects.toThrow(/no changes to review/);
  stack.writeFile("-néw file.js", "untracked\n");
  stack.writeFile("deploy.pem", "private\n");

  const { stdout, stderr, exitCode } = await stack.cli("review", "--base", "main", "--model", "local/m");
  expect([stdout, exitCode]).toEqual(["REQUEST_CHANGES\n\nFindings:\nSeen.\n\nChanges:\nAdd a test.", 1]);
  expect(stderr).toContain("secrets: deploy.pem");
  expect(stack.model.requests[0].last).toMatch(/^(?!.*private).*-néw file.js.*\+untracked.*-old\n\+committed/s);
  expect((await git(stack, "status", "--porcelain")).stdout).toMatch(/^(\?\? .*\n?){2}$/);
});

test("a critic's changes feed the next attempt, and it sees the work only as unverified", async ({ stack }) => {
  const reviews = attempts(say(verdict("REQUEST_CHANGES", "Rhyme it.")), say(verdict("APPROVE")));
  stack.model.script(({ model, position }) => (model === "critic" ? reviews() : say(`Draft ${position}.`)));
  const builder = agentOf(stack);
  const critic = agentOf(stack, { model: "local/critic" });
  expect(await builder.refineWith(critic, "A poem")).toMatchObject({
    approved: true,
    iterations: 2,
    report: "Draft 1.",
    reviews: [{ passed: false, changes: "Rhyme it." }, { verdict: "APPROVE" }],
  });
  expect(stack.model.requests[2].last).toContain("Rhyme it.");
  expect(await critic.review("The poem", { author: builder })).toMatchObject({ passed: true });
  for (const { position, last, tools } of stack.model.requests.slice(3)) {
    expect([position, tools.includes("create_file")]).toEqual([0, false]);
    expect(last).toMatch(/<unverified from="its author".*>\nDraft 1\./);
  }
});

test("work that its critic never approves has failed, and a resume gives it more attempts", async ({ stack }) => {
  const reviews = attempts(...["REJECT", "REQUEST_CHANGES", "APPROVE"].map((word) => say(verdict(word, "Rhyme it."))));
  stack.model.script(({ model, position }) => (model === "critic" ? reviews() : say(`Draft ${position}.`)));
  const builder = agentOf(stack);
  const critic = agentOf(stack, { model: "local/critic" });
  expect(await builder.refineWith(critic, "A poem", { maxIter: 2 })).toMatchObject({ approved: false, iterations: 2 });
  const { id, ...run } = await builder.runs.get("last");
  expect(run).toMatchObject({ status: "failed", cause_code: "goal_missed", passed: false });

  await builder.runs.resume(id);
  expect(await builder.runs.wait(id)).toMatchObject({
    status: "completed",
    result: { approved: true, iterations: 3, report: "Draft 2." },
  });
});

test("a second opinion differs only in what it says", async ({ stack }) => {
  const saying = (answer) => agentOf(stack, { model: scriptedModel([answer]) });
  const asked = ["it is  four", "It is five."].map((theirs) =>
    saying("It is four.").secondOpinion(saying(theirs), "2+2?"),
  );
  expect(await Promise.all(asked)).toEqual([
    { mine: "It is four.", theirs: "it is  four", differs: false },
    { mine: "It is four.", theirs: "It is five.", differs: true },
  ]);
});

test("a claim survives its rounds, or falls to a concession or a ruling", async ({ stack }) => {
  stack.model.script(({ model, last }) => {
    if (/^Find the strongest/.test(last)) return say("ATTACK: It leaks.");
    if (/^Rule on/.test(last)) return say(`RULING: ${model === "harsh" ? "SUSTAINED" : "WITHDRAWN"}`);
    return say(
      /^Defend/.test(last) ? (model === "meek" ? "CONCEDED" : "DEFENDED\nIt is closed.") : "The pool is safe.",
    );
  });
  const [critic, builder, meek, harsh] = ["m", "m", "meek", "harsh"].map((id) =>
    agentOf(stack, { model: `local/${id}` }),
  );
  await builder.ask("Is it safe?");
  const [survived, conceded, sustained] = await Promise.all([
    critic.challenge(builder),
    critic.challenge(meek, { claim: "It is fast." }),
    critic.challenge(builder, { judge: harsh }),
  ]);
  expect(survived).toMatchObject({
    survived: true,
    rounds: [{ attack: "It leaks." }, { ruling: "RULING: WITHDRAWN" }],
  });
  expect(conceded).toMatchObject({ survived: false, rounds: [{ defense: "CONCEDED", ruling: null }] });
  expect(sustained).toMatchObject({ survived: false, summary: "An objection was sustained in round 1." });
  const judging = stack.model.requests.filter(({ last }) => /^(Find|Rule)/.test(last));
  expect(judging.map(({ position }) => position)).toEqual(Array(7).fill(0));
  expect(judging.at(-1).last).toContain("The pool is safe.");
});

test("in a debate each side hears the other, under one budget", async ({ stack }) => {
  stack.model.script(({ model, position }) => say(`${model}${position}`));
  const flags = ["--model", "local/a", "--against", "local/b", "--judge", "local/j", "--max-steps", "3"];
  expect(await stack.json("debate", "Tabs?", ...flags)).toMatchObject({ status: "limit" });
  const { runs } = stack.outlast;
  expect((await runs.wait((await runs.resume("last", { maxSteps: 5 })).id)).result).toEqual({
    transcript: [
      { round: 1, a: "a0", b: "b0" },
      { round: 2, a: "a1", b: "b1" },
    ],
    digest: "j0",
  });
  expect(stack.model.requests.map(({ last }) => last.match(/^[ab]\d$/gm)?.join())).toEqual([
    undefined,
    "a0",
    "b0",
    "a1",
    "a0,b0,a1,b1",
  ]);
});

test("the examples run", async ({ stack }) => {
  stack.model.script(({ last, position }) => {
    if (/^Goal/.test(last)) return call("create_file", { path: "fixed", text: "yes" });
    if (/^Review/.test(last)) return say(verdict("APPROVE"));
    return say(/JSON Schema.*/s.test(last) ? '[{"kind":"Fixed","summary":"A leak."}]' : `Said ${position}.`);
  });
  await git(stack, "init");
  await git(stack, "commit", "--allow-empty", "-m", "Close the pool");
  const example = async (name, ...args) => {
    const path = fileURLToPath(new URL(`../../examples/library/${name}.js`, import.meta.url));
    const env = { ...stack.env, OUTLAST_MODEL: "local/m" };
    return (await execa(process.execPath, [path, ...args], { cwd: stack.dir, env, extendEnv: false })).stdout;
  };
  const repaired = async () => [await example("repair-test", "test -e fixed"), await example("review-diff")];
  expect(await Promise.all([repaired(), example("release-notes"), example("debate"), example("no-key")])).toEqual([
    ["Said 1.", "APPROVE\n\nSeen."],
    "## Fixed\n\n- A leak.\n",
    expect.stringMatching(/Round 2\n\nBuilder: Said 1\..*dispute\n\nSaid 0\.$/s),
    "Attempt 2: It adds now.",
  ]);
});
