import { existsSync } from "node:fs";
import { expect } from "vitest";
import { call, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";

const giveUp = (reason) => tool("give_up", { reason });
const create = tool("create_file", { path: "made.txt", text: "made\n" });

test("an agent that gives up has failed, and carries on with a hint", async ({ stack }) => {
  const model = stack.script([{ calls: [giveUp("The database is down."), create] }, { text: "Migrated." }]);
  const ran = await stack.cli("run", "Migrate", "--model", model, "--approve", "auto", "--json");
  const { id, ...run } = JSON.parse(ran.stdout);
  expect(run).toMatchObject({ status: "failed", cause: "The agent gave up: The database is down.", steps: 1 });
  expect(ran.exitCode).toBe(1);

  expect((await stack.cli("send", id, "It is up now.")).stderr).toContain(`outlast resume ${id}`);
  await stack.outlast.runs.resume(id);
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ status: "completed", answer: "Migrated.", cause: null });
  expect((await stack.events(id, "message")).map(({ text }) => text)).toContain("It is up now.");
  expect((await stack.events(id, "reply")).at(-1).read).toBe(2);
  expect(existsSync(stack.path("made.txt"))).toBe(false);
});

test("with no terminal, a turn whose edit was refused is not completed, and can be resumed", async ({ stack }) => {
  stack.model.script([
    call(create.name, create.args),
    say("I could not."),
    call(create.name, create.args),
    say("Made."),
  ]);
  const ran = await stack.cli("run", "Make it", "--model", "local/m");
  const run = await stack.outlast.runs.get("last");
  expect(ran).toMatchObject({ exitCode: 3, stdout: "I could not." });
  expect(ran.stderr).toContain(`create_file (made.txt). Continue with \`outlast resume ${run.id} --approve auto\``);
  expect(run).toMatchObject({
    status: "stopped",
    answer: "I could not.",
    refused_calls: [{ call: "1.1", run: run.id, tool: "create_file", subject: "made.txt" }],
  });
  expect(stack.model.requests[0].system).toContain("give_up");
  expect(JSON.stringify(stack.model.requests[0].body)).not.toContain("ask_user");

  await stack.outlast.runs.resume(run.id, { approve: "auto" });
  expect(await stack.outlast.runs.wait(run.id)).toMatchObject({ status: "completed", refused_calls: [] });
  expect(stack.readFile("made.txt")).toBe("made\n");
});
