import { expect } from "vitest";
import { plant } from "../support/journal.js";
import { attempts, call, held, httpError, MODELS, say, together } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const model = "local/m";
const isSummary = ({ tools }) => tools.length === 0;

/** Reads `count` long files, one a step, wherever the history has been cut. */
function reader(stack, count, summary = say("Read some files."), more = {}) {
  for (let n = 1; n <= count; n++) stack.writeFile(`${n}.txt`, `words of file ${n}, which go on and on\n`.repeat(1200));
  let read = 0;
  return (request) => {
    if (isSummary(request)) return summary;
    return read < count ? call("view_file", { path: `${++read}.txt` }, more) : say("Done.");
  };
}

async function turn({ outlast }, options) {
  return outlast.runs.wait((await outlast.runs.start("Read them all.", { model, ...options })).id);
}

test.for(Object.values(MODELS))(
  "%s compacts again and again inside a turn with an 8k window",
  async (name, { stack }) => {
    stack.model.script(reader(stack, 24, undefined, { thinking: "Hm." }));
    const run = await turn(stack, { model: name, context: 8000 });
    const { requests, refusals } = stack.model;
    expect(refusals).toEqual([]);
    expect(run).toMatchObject({ answer: "Done.", steps: 25, usage: { input_tokens: requests.length * 100 } });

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
  // Under the size of the full briefing, or that size would be taken for the window.
  const overflow = httpError(400, { message: "This model's maximum context length is 4000 tokens." });
  stack.model.script(({ offered }) => (offered.includes("add_cell") ? overflow : say("Done.")));
  expect(await turn(stack)).toMatchObject({ answer: "Done.", context: { window: 4000 } });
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
