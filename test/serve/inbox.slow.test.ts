import { expect } from "vitest";
import { call, held, httpError, say } from "../support/model-server.js";
import { startServer } from "../support/server.js";
import { test } from "../support/stack.js";

test("the inbox has a whole preview, a sub-agent that outlives its turn, and a failure until it is cleared", async ({
  stack,
}) => {
  const { runs } = stack.outlast;
  const text = Array.from({ length: 500 }, (_, n) => `Line ${n}.\n`).join("");
  const writing = held(call("create_file", { path: "long.txt", text }));
  stack.model.script(({ messages: [{ text: task }] }) => {
    if (task.startsWith("Fail")) return httpError(400, { message: "No." });
    if (task.startsWith("Write")) return [writing, say("Written.")];
    return [call("delegate_async", { question: "Write it.", writes: true }), say("It is under way.")];
  });
  const start = async (task) => runs.wait((await runs.start(task, { model: "local/m", subagentWrites: true })).id);
  const [parent, failed] = [await start("Hand it over."), await start("Fail.")];
  expect(parent.status).toBe("completed");
  writing.release();

  const server = await startServer(stack);
  const api = async (path, body?) => (await server.api(`/${path}`, body)).json;
  const listed = async () => (await api("inbox")).map(({ id }) => id);
  try {
    await expect.poll(listed).toEqual([parent.id, failed.id]);
    const [approval, halt] = (await api("screens/inbox")).needs;
    expect(approval.preview).toContain(text.replace(/^(?=.)/gm, "+"));

    expect((await api("inbox"))[0].pending_approvals[0].preview).toBe(approval.preview);

    await api(`runs/${approval.run}/approve`, { call: approval.call, digest: approval.digest });
    await api("inbox/clear", { keys: [halt.key] });
    await stack.reaches(`${parent.id}/1`, "completed");
    expect([await listed(), stack.readFile("long.txt")]).toEqual([[], text]);

    await runs.wait((await runs.resume(failed.id)).id);
    expect(await listed()).toEqual([failed.id]);

    const gate = "echo checking; until [ -e go ]; do sleep 0.1; done";
    const until = await api("patterns", {
      pattern: "until",
      subject: "Fail.",
      gate,
      model: "local/m",
      approve: "auto",
    });
    const blocks = async () => (await api(`screens/runs/${until.id}/transcript`)).blocks;
    await expect.poll(blocks).toMatchObject([{ tool: "gate", state: "running", output: "checking" }]);
    stack.writeFile("go", "");

    // New work has its own project's folder, and none begins outside the roots.
    stack.writeFile("inner/a.txt", "");
    expect(await api("runs", { task: "Fail.", model: "local/m", root: "inner" })).toMatchObject({
      cwd: stack.path("inner"),
    });
    await stack.outlast.schedules.add("elsewhere", { every: "1d", remind: "Look.", roots: [stack.outside] });
    expect((await api("schedules/elsewhere/trigger", {})).error.message).toContain("outside this server's folders");
  } finally {
    await server.stop();
  }
});
