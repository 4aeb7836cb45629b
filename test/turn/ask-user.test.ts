import { existsSync } from "node:fs";
import { expect } from "vitest";
import { askUser } from "../../dist/activities/tools/ask-user.js";
import { subagentSpec } from "../../dist/lib/kinds/turn/delegation.js";
import { test, tool } from "../support/pooled-stack.js";

const asks = { question: "Which database? $(touch no)", options: ["SQLite", "PostgreSQL"] };

test("a question waits, notifies and is listed, and the agent reads its answer", async ({ stack }) => {
  const { runs } = stack.outlast;
  const model = stack.script([
    { calls: [tool("ask_user", asks)] },
    { calls: [tool("give_up", { reason: "No\0pe." })] },
  ]);
  const notify = 'echo "$OUTLAST_STATUS $OUTLAST_QUESTION$OUTLAST_CAUSE" >> heard';
  const heard = () => existsSync(stack.path("heard")) && stack.readFile("heard");
  const { id } = await runs.start("Store it", { model, notify });

  expect(await runs.wait(id)).toMatchObject({
    status: "waiting",
    pending_approvals: [],
    pending_questions: [{ call: "1.1", run: id, ...asks }],
  });
  await expect.poll(heard).toBe(`waiting ${asks.question}\n`);
  await expect(runs.approve(id)).rejects.toThrow(`outlast answer ${id} 1.1 TEXT`);
  await expect(runs.answer(id, " ")).rejects.toThrow("empty");
  expect((await stack.cli("ls", "--here", "--status", "waiting")).stdout).toContain(`Store it  ? ${asks.question}`);

  expect((await stack.cli("answer", id, "2")).exitCode).toBe(0);
  expect(await runs.wait(id)).toMatchObject({ status: "failed", pending_questions: [] });
  expect((await stack.events(id, "result"))[0].text).toMatch(/answered: 2\n.*PostgreSQL/);
  await expect.poll(heard).toContain("\nfailed The agent gave up: No\\x00pe.\n");
  expect(await runs.list({ here: true, statuses: ["waiting"] })).toEqual([]);
  expect(existsSync(stack.path("no"))).toBe(false);
});

test("ask_user is offered only where somebody can answer", () => {
  const spec = { model: "local/m", approve: "auto" };
  const isOffered = (id, changes) => askUser.offered({ id, spec: { ...spec, ...changes } });
  expect([isOffered("turn", {}), isOffered("turn", { read_only: true }), isOffered("until/1", {})]).not.toContain(
    false,
  );
  expect([
    isOffered("turn", { approve: "none" }),
    isOffered("turn", { no_questions: true }),
    isOffered("beat/1", { unattended: true }),
    isOffered("review/1", { read_only: true }),
    isOffered("check/1", { no_edits: true }),
    isOffered("turn/1", subagentSpec({ ...spec, subagent_writes: true }, { writes: true, queue: "q" })),
  ]).not.toContain(true);
});
