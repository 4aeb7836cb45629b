import { expect } from "vitest";
import { plant } from "../support/journal.js";
import { attempts, call, held, httpError, MODELS, say, together } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const model = "local/m";
const isSummary = ({ tools }) => tools.length === 0;

/** With this in every reply, clearing the results frees too little. */
const THOUGHTS = "There is much to say of this file. ".repeat(60);

/** Reads `count` long files, one a step, wherever the history has been cut. */
function reader(stack, count, summary = say("Read some files."), more = {}) {
  for (let n = 1; n <= count; n++) stack.writeFile(`${n}.txt`, `words of file ${n}, which go on and on\n`.repeat(1200));
  let read = 0;
  return (request) => {
    if (isSummary(request)) return summary;
    return read < count ? call("view_file", { path: `${++read}.txt` }, { text: THOUGHTS, ...more }) : say("Done.");
  };
}

async function turn({ outlast }, options) {
  return outlast.runs.wait((await outlast.runs.start("Read them all.", { model, ...options })).id);
}

test.for(Object.values(MODELS))(
  "%s compacts again and again inside a turn with an 8k window",
  async (name, { stack }) => {
    stack.model.script(reader(stack, 14, undefined, { thinking: "Hm." }));
    const run = await turn(stack, { model: name, context: 8000 });
    const { requests, refusals } = stack.model;
    expect(refusals).toEqual([]);
    expect(run).toMatchObject({ answer: "Done.", steps: 15, usage: { input_tokens: requests.length * 100 } });

    const summaries = requests.filter(isSummary);
    expect(summaries.length).toBeGreaterThan(1);
    expect(summaries[1].last).toMatch(/^\[earlier summary\] Read some files\.\n/);
    const next = requests[requests.indexOf(summaries[1]) + 1];
    expect(next.messages[0].text).toMatch(/Read some files.*Read them all/s);
    expect(next.messages.at(-1).role).toBe("tool");
    expect(next.messages.flatMap(({ thinking }) => thinking ?? [])).toEqual([]);
    for (const { body } of requests) expect(JSON.stringify(body).length).toBeLessThan(8000 * 4);
  },
);

test.for(Object.values(MODELS))(
  "%s has old results cleared in batches, and can read them again",
  async (name, { stack }) => {
    const reply = reader(stack, 12, undefined, { text: "", thinking: "Hm." });
    stack.model.script((request) => {
      if (request.position > 12 && request.last.includes("words of file 1,")) return say("Found.");
      const next = reply(request);
      const [handle] = /result:\S+/.exec(request.messages[2]?.text) ?? [];
      return next.calls ? next : call("grep", { pattern: "file", path: handle });
    });
    const run = await turn(stack, { model: name, context: 32_000 });
    const { requests, refusals } = stack.model;
    expect([run.answer, refusals, requests.filter(isSummary)]).toEqual(["Found.", [], []]);

    const texts = requests.map(({ messages }) => messages.map(({ text }) => `${text}\n`).join(""));
    const breaks = texts.filter((text, step) => step > 0 && !text.startsWith(texts[step - 1]));
    expect(breaks).toHaveLength(2);
    expect(await stack.events(run.id, "compacted")).toMatchObject([{ dropped: 0 }, { dropped: 0 }]);
    expect(requests.at(-1).messages[2].text).toMatch(/^\[Cleared.*result:1\.1-/);
    for (const [step, { last }] of requests.slice(1, 13).entries())
      expect(last).toContain(`words of file ${step + 1},`);
  },
);

test("a window of a million tokens is cleared long before it is full, unless the user gave its size", async ({
  stack,
}) => {
  const cleared = async (options) => {
    stack.model.script(reader(stack, 18, undefined, { text: "" }));
    return (await stack.events((await turn(stack, { model: "sonnet", ...options })).id, "compacted")).length;
  };
  expect([await cleared({}), await cleared({ context: 1_000_000 })]).toEqual([1, 0]);
});

test("the user's task, steering, answers and notes survive summaries that omit them", async ({ stack }) => {
  const { runs } = stack.outlast;
  const opening = [call("ask_user", { question: "Which lexer?" }), call("create_file", { path: "a", content: "" })];
  const reply = reader(stack, 14);
  stack.model.script([say("Noted.")]);
  const earlier = await runs.wait((await runs.start("Never touch vendor/.", { model })).id);
  stack.model.script((request) => opening.shift() ?? reply(request));
  const { id } = await runs.start(`Delete the lexer. ${"Log line. ".repeat(700)}Thanks.`, {
    resume: earlier.id,
    context: 8000,
  });
  await stack.reaches(id, "waiting");
  await runs.send(id, "No, keep the lexer after all.");
  await runs.answer(id, "The old one.");
  await expect.poll(async () => (await runs.get(id)).pending_approvals).toHaveLength(1);
  await runs.deny(id, { note: "Make no new files." });

  expect(await runs.wait(id)).toMatchObject({ answer: "Done." });
  expect(stack.model.requests.filter(isSummary).length).toBeGreaterThan(1);
  expect(stack.model.requests.at(-1).messages[0].text).toMatch(
    /Never touch vendor.*Delete the lexer.*cut.*Thanks.*keep the lexer after all.*The old one.*Which lexer.*no new files/s,
  );
});

test("compact passes its note to the summary model, and the next turn reads the summary", async ({ stack }) => {
  stack.model.script(reader(stack, 4));
  await turn(stack);
  const { stdout } = await stack.cli("compact", "last", "Keep the paths.", "--id", "shorter", {
    env: { OUTLAST_MODEL_SUMMARY: "local/small" },
  });
  expect(stdout).toMatch(/^Compacted \d+ messages/);
  expect(stack.model.requests.at(-1)).toMatchObject({
    model: "small",
    system: expect.stringContaining("Keep the paths."),
  });
  const asked = stack.model.requests.length;
  expect(await stack.cli("compact", "last", "--id", "shorter")).toMatchObject({ stdout, exitCode: 0 });
  expect([(await stack.outlast.runs.get("last")).id, stack.model.requests.length]).toEqual(["shorter", asked]);
  await turn(stack, { resume: "last" });
  expect(stack.model.requests.at(-1).messages[0].text).toContain("Read some files.");
});

test("a request made while a call is open outlasts a pause, and cuts between whole exchanges", async ({ stack }) => {
  const { runs } = stack.outlast;
  const writes = together(call("ls"), call("create_file", { path: "a" }));
  stack.model.script((request) =>
    isSummary(request) ? say("Made a.") : request.last === "Go." ? writes : say("Done."),
  );
  const { id } = await runs.start("Go.", { model });
  await stack.reaches(id, "waiting");
  await runs.pause(id);
  await runs.compact(id);
  await runs.resume(id);
  await runs.approve(id);
  expect(await runs.wait(id)).toMatchObject({ answer: "Done." });
  expect(await stack.events(id, "compacted")).toMatchObject([{ dropped: 3 }]);
});

test("a request made during the last step is still carried out", async ({ stack }) => {
  const closing = held(say("Done."));
  stack.model.script((request) => (isSummary(request) ? say("Asked.") : closing));
  const { run: earlier } = await stack.calls([]);
  const { id } = await stack.outlast.runs.start("Go.", { model, resume: earlier.id });
  await closing.reached;
  // Any turn names its conversation. The one at work is the user's, and the command must not wait for it.
  expect((await stack.cli("compact", earlier.id, { timeout: 20_000 })).stdout).toContain("at its next step");
  await expect(stack.outlast.runs.compact(id, "", { id: "unnamed" })).rejects.toThrow("is running");
  closing.release();
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ answer: "Done." });
  expect(await stack.events(id, "compacted")).toHaveLength(1);
});

test("a provider's overflow error is answered by compacting, to the window that it names", async ({ stack }) => {
  const reply = reader(stack, 8);
  const overflow = httpError(400, { message: "This model's maximum context length is 12000 tokens." });
  stack.model.script((request) => (JSON.stringify(request.body).length > 44_000 ? overflow : reply));
  const run = await turn(stack, { context: 20_000 });
  expect(run).toMatchObject({ answer: "Done.", steps: 9 });
  expect(run.context.window).toBeLessThanOrEqual(12_000);
  expect(await stack.events(run.id, "compact_requested")).toMatchObject([{ by: "provider" }]);
});

test("a window that turns out to be small is given fewer tools", async ({ stack }) => {
  const overflow = httpError(400, { message: "This model's maximum context length is 1500 tokens." });
  stack.model.script(({ offered }) => (offered.includes("add_cell") ? overflow : say("Done.")));
  expect(await turn(stack)).toMatchObject({ answer: "Done.", context: { window: 1500 } });
  expect(stack.model.requests.map(({ offered }) => offered.includes("add_cell"))).toEqual([true, false]);
});

test("a summary that fails or is empty leaves the history untouched, and surgical needs none", async ({ stack }) => {
  const { runs } = stack.outlast;
  stack.model.script(reader(stack, 10, attempts(httpError(400, { message: "No." }), say(" "))));
  const { id, ...run } = await turn(stack, { context: 8000 });
  expect(run).toMatchObject({ status: "paused", cause: expect.stringContaining("history is untouched") });
  await runs.resume(id);
  expect(await runs.wait(id)).toMatchObject({ status: "paused", cause: expect.stringContaining("wrote nothing") });
  expect(await stack.events(id, "compacted")).toEqual([]);

  await runs.resume(id, { compaction: "surgical" });
  expect(await runs.wait(id)).toMatchObject({ answer: "Done." });
  expect(stack.model.requests.filter(isSummary)).toHaveLength(2);
});

test.for([
  ["the turn's own model falls back", "local/m", { answer: "Done.", model: "local/spare" }],
  ["another model does not unseat the turn's", "local/small", { status: "paused", model }],
])("out of quota for a summary, %s", async ([, writer, outcome], { stack }) => {
  stack.env.OUTLAST_MODEL_SUMMARY = writer;
  stack.model.script(reader(stack, 10, httpError(402)));
  expect(await turn(stack, { context: 8000, fallbackModel: "local/spare" })).toMatchObject(outcome);
});

test("the plan is repeated after the summary", async ({ stack }) => {
  stack.model.script(reader(stack, 2));
  const { id } = await turn(stack);
  await plant(stack, id, { type: "planned", plan: { title: "Port the lexer", items: [] } });
  await stack.outlast.runs.wait((await stack.outlast.runs.compact(id)).id);
  await turn(stack, { resume: id });
  expect(stack.model.requests.at(-1).messages[0].text).toMatch(/Your plan:.*Port the lexer/s);
});

test("compaction that frees nothing stops with a message, and a larger window carries on", async ({ stack }) => {
  const { runs } = stack.outlast;
  stack.model.script([say("Done.")]);
  const { id } = await runs.start("word ".repeat(8000), { model, context: 8000 });
  expect(await runs.wait(id)).toMatchObject({ status: "failed", cause: expect.stringContaining("frees nothing") });
  expect(stack.model.requests).toEqual([]);
  await runs.resume(id, { context: 32_000 });
  expect(await runs.wait(id)).toMatchObject({ answer: "Done." });
});
