import { existsSync } from "node:fs";
import { expect } from "vitest";
import { test, tool } from "./support/pooled-stack.js";

const giveUp = (reason) => tool("give_up", { reason });
const create = tool("create_file", { path: "made.txt", content: "made\n" });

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
