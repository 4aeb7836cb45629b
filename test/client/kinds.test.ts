import { expect } from "vitest";
import { openStore } from "../../dist/lib/store/store.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { test } from "../support/stack.js";

test("a run of a later release's kind is listed and shown, and another kind's option is refused", async ({ fresh }) => {
  const store = await openStore(locateHome(fresh.env));
  const spec = { model: "mock/1", cwd: fresh.dir, roots: [], limits: {} };
  await store.journal.transact(async (writer) => {
    await writer.create(
      "later",
      { type: "started", kind: "later", title: "From the future", spec },
      { type: "halted", status: "completed" },
    );
    await writer.create(
      "turn",
      { type: "started", kind: "turn", title: "A turn", spec },
      { type: "halted", status: "paused" },
    );
  });
  await store.close();

  expect((await fresh.cli("ls")).stdout).toContain("From the future");
  expect(await fresh.cli("show", "later")).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("completed") });
  expect(await fresh.cli("resume", "turn", "--max-iter", "2")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("takes no --max-iter, which is for an until"),
  });
});
