import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { byTask } from "../support/by-task.js";
import { call, held, say } from "../support/model-server.js";
import { startServer } from "../support/server.js";
import { tool } from "../support/stack.js";
import { test } from "./server.js";

const asks = (question) => ({ calls: [tool("ask_user", { question })] });

test("a stream resumed after a restart has each event of the tree once", async ({ served: { stack } }) => {
  const child = held(say("Here."));
  const parent = [call("delegate_search", { questions: ["Look."] }), say("Done.")];
  stack.model.script(byTask({ "Lead.": parent, "Look.": child }));
  const first = await startServer(stack);
  onTestFinished(async () => void (await first.stop()));
  const { id } = await stack.outlast.runs.start("Lead.", { model: "local/m" });
  await child.reached;
  const before = await first.listen(`/runs/${id}/events?tree=true`);
  const changes = await first.listen(`/changes?run=${id}`);
  await expect.poll(() => before.events.some(({ data }) => JSON.parse(data).run === `${id}/1`)).toBe(true);
  await expect.poll(() => changes.events[0]).toEqual({ event: "store", data: "{}" });

  expect(await first.stop()).toMatchObject({ exitCode: 0, stderr: expect.not.stringContaining("\n") });
  await Promise.all([before.ended, changes.ended]);
  child.release();
  await stack.reaches(id, "completed");

  const second = await startServer(stack);
  onTestFinished(async () => void (await second.stop()));
  expect(second.token).toBe(first.token);
  const resumed = { "Last-Event-ID": before.events.at(-1).id };
  const after = await second.listen(`/runs/${id}/events?tree=true&after=0`, resumed);
  const alone = await second.listen(`/runs/${id}%2F1/events`);
  const sent = (events) => events.map((event) => ({ id: String(event.seq), data: JSON.stringify(event) }));
  const tree = [...(await stack.events(id)), ...(await stack.events(`${id}/1`))].sort((a, b) => a.seq - b.seq);
  await expect.poll(() => [...before.events, ...after.events]).toEqual(sent(tree));
  await expect.poll(() => alone.events).toEqual(sent(await stack.events(`${id}/1`)));
});

test("of two answers at once one stands, after the server has restarted the service", async ({ served }) => {
  const { server, stack } = served;
  const model = stack.script([asks("Which?"), { text: "Done." }]);
  const { id } = (await server.api("/runs", { task: "Choose.", model })).json;
  await stack.reaches(id, "waiting");
  const live = await server.listen(`/runs/${id}/events`);
  const { supervisor } = stack.outlast.service.status();
  await stack.outlast.service.stop();
  await expect.poll(() => stack.outlast.service.status().running).toBe(true);
  expect(stack.outlast.service.status().supervisor.pid).not.toBe(supervisor.pid);

  const texts = ["Red.", "Blue."];
  const answers = await Promise.all(texts.map((text) => server.api(`/runs/${id}/answer`, { text })));
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
  await stack.reaches(id, "completed");
  const [result] = await stack.events(id, "result");
  expect(result.text).toContain(texts[answers.findIndex(({ status }) => status === 200)]);
  await expect.poll(() => live.events.map(({ data }) => JSON.parse(data))).toEqual(await stack.events(id));
});

test("an approval with no digest does not cover a preview that has changed", async ({ served: { server, stack } }) => {
  stack.writeFile("a.txt", "one\n");
  const edit = tool("replace_text", { path: "a.txt", edits: [{ oldText: "one", newText: "two" }] });
  const { id } = (await stack.calls([edit], { approve: "ask" })).run;
  const approve = async (body) => (await server.api(`/runs/${id}/approve`, body)).status;
  stack.writeFile("a.txt", "zero\none\n");
  expect(await approve({ call: "1.1" })).toBe(200);
  const [{ digest }] = (await stack.outlast.runs.wait(id)).pending_approvals;
  expect([await approve({ call: "1.1" }), await approve({ digest })]).toEqual([409, 200]);
  await stack.reaches(id, "completed");
});

test("a run starts only inside the roots", async ({ served: { server, stack } }) => {
  const model = stack.script([{ text: "Done." }]);
  for (const root of [stack.outside, ".."]) {
    const { status } = await server.api("/runs", { task: "Look.", model, id: "outside", root: [root] });
    expect(status).toBe(403);
  }
  expect((await server.api("/runs/outside")).status).toBe(404);
});

test("the token reaches no command, journal or log", async ({ served: { stack } }) => {
  const token = "a-fixed-token-0123456789";
  const server = await startServer(stack, { env: { OUTLAST_SERVE_TOKEN: token, OUTLAST_SANDBOX: "process" } });
  onTestFinished(async () => void (await server.stop()));
  expect(server.token).toBe(token);
  const model = stack.script([{ calls: [tool("run_shell", { command: "env > command.txt" })] }, { text: "Done." }]);
  const notify = "{ env; cat; } > notified.tmp && mv notified.tmp notified.txt";
  const run = { task: `Open ${server.link}`, model, approve: "auto", notify };
  const { id } = (await server.api("/runs", run)).json;
  await expect.poll(() => stack.readFile("notified.txt")).toContain(`"link":"${server.url}/#/runs/${id}"`);

  const [command, log] = [stack.readFile("command.txt"), readFileSync(stack.outlast.service.status().log, "utf8")];
  expect(command).toContain("PATH=");
  expect((await server.api("/runs", { ...run, pass_env: ["OUTLAST_SERVE_TOKEN"] })).status).toBe(400);
  const written = [command, log, stack.readFile("notified.txt"), await stack.events(id), (await server.stop()).stderr];
  expect(JSON.stringify(written)).not.toContain(token);
});

test("the manual's recipes post a model's words as text, with a link", async ({ served: { stack } }) => {
  const posted = {};
  const mock = createServer(async (request, response) => {
    posted[request.url] = await json(request);
    response.end();
  });
  await once(mock.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void mock.close());
  const manual = readFileSync(new URL("../../docs/serve.md", import.meta.url), "utf8");
  const scripts = manual.match(/#!\/bin\/sh[^`]+/g).map((recipe, index) => {
    const path = join(stack.outside, `recipe-${index}`);
    writeFileSync(path, recipe.replace(/https:\S+/g, `http://127.0.0.1:${mock.address().port}/${index}`), {
      mode: 0o755,
    });
    return path;
  });

  const question = `@notes.txt "$(echo ran)" '\\' <!channel> & *this*?`;
  const { id } = await stack.outlast.runs.start("Ask.", {
    model: stack.script([asks(question)]),
    notify: scripts.join(" && "),
  });
  await expect.poll(() => Object.keys(posted)).toEqual(["/0", "/1"]);
  const link = `${(await stack.json("serve", "--link")).url}/#/runs/${id}`;
  expect(posted["/0"]).toEqual({
    topic: "TOPIC",
    title: "Outlast: waiting",
    click: link,
    message: `${id} ${question}`,
  });
  expect(posted["/1"].blocks.map(({ text }) => text)).toEqual([
    { type: "plain_text", text: `waiting: @notes.txt "$(echo ran)" '\\' &lt;!channel&gt; &amp; *this*?` },
    { type: "mrkdwn", text: `<${link}|Open the run>` },
  ]);
});
