import { existsSync } from "node:fs";
import { expect, vi } from "vitest";
import { clip } from "../../dist/lib/engine/text.js";
import { upgradeRun } from "../../dist/lib/store/upgrade.js";
import { test, tool } from "../support/pooled-stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

const edit = tool("replace_text", { path: "a.txt", edits: [{ oldText: "one", newText: "two" }] });
const touch = (name) => tool("run_shell", { command: `touch ${name}` });
const turnOf = (stack, ...calls) => stack.script([{ calls }, { text: "Done." }]);

test("a detached run waits, and each gated call of one reply has its own approval and result", async ({ stack }) => {
  stack.writeFile("a.txt", "one\n");
  const { stdout: id } = await stack.cli("run", "Go", "--detach", "--model", turnOf(stack, edit, touch("b")));

  const waited = await stack.cli("wait", id, "--json");
  expect(waited.exitCode).toBe(3);
  expect(JSON.parse(waited.stdout)).toMatchObject({
    status: "waiting",
    pending_approvals: [
      { call: "1.1", run: id, tool: "replace_text", args: edit.args, preview: expect.stringMatching(/-one\n\+two/) },
    ],
  });
  expect(stack.readFile("a.txt")).toBe("one\n");

  await stack.cli("approve", "last", "--note", "Mind the tabs.");
  expect((await stack.outlast.runs.wait(id)).pending_approvals).toMatchObject([
    { call: "1.2", preview: expect.stringContaining("touch b") },
  ]);
  expect(await stack.cli("approve", id, "1.1")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/answered already.*Still waiting: 1\.2/),
  });
  await expect(stack.outlast.runs.approve(id, { call: "9.9" })).rejects.toThrow("Name one of: 1.2");
  await stack.cli("deny", id, "1.2", "--reason", "Not that.");

  expect(await stack.cli("wait", id)).toMatchObject({ exitCode: 0, stdout: "Done." });
  expect(stack.readFile("a.txt")).toBe("two\n");
  expect(existsSync(stack.path("b"))).toBe(false);
  expect(await stack.events(id, "result")).toMatchObject([
    { error: false, text: expect.stringContaining("Mind the tabs.") },
    { error: true, text: expect.stringContaining("Not that.") },
  ]);
});

test("an approval covers the diff that was shown, so a file that changed meanwhile is a new question", async ({
  stack,
}) => {
  stack.writeFile("a.txt", "one\n");
  const { runs } = stack.outlast;
  const { id } = await runs.start("Go", { model: turnOf(stack, edit) });
  const [{ digest }] = (await runs.wait(id)).pending_approvals;
  stack.writeFile("a.txt", "zero\none\n");
  await runs.approve(id);

  expect((await runs.wait(id)).pending_approvals).toMatchObject([
    { preview: expect.stringContaining("zero"), changed: true },
  ]);
  // As from someone who listed the first preview.
  await expect(runs.approve(id, { digest })).rejects.toThrow("answered already");
  expect(await stack.cli("approve", id, "1.1")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("has changed, so nothing was approved"),
  });
  expect(stack.readFile("a.txt")).toBe("zero\none\n");

  const [, advised] = /`outlast (approve [^`]+)`/.exec((await stack.cli("show", id)).stdout);
  await stack.cli(...advised.split(" "));
  await stack.reaches(id, "completed");
  expect(stack.readFile("a.txt")).toBe("zero\ntwo\n");
});

test("a long preview is shown whole, though the journal holds it clipped", async ({ stack }) => {
  const text = Array.from({ length: 500 }, (_, n) => `Line ${n}.\n`).join("");
  const notify = "cat > notified.tmp && mv notified.tmp notified.json";
  const { run } = await stack.calls([tool("create_file", { path: "long.txt", text })], { approve: "ask", notify });
  expect((await stack.events(run.id, "approval_requested"))[0].preview).not.toContain("Line 250.");

  const notified = await vi.waitFor(() => JSON.parse(stack.readFile("notified.json")), { timeout: 120_000 });
  for (const { pending_approvals } of [run, notified, await stack.outlast.records.tree(run.id)])
    expect(pending_approvals[0].preview).toContain(text.replace(/^(?=.)/gm, "+"));
  expect((await stack.cli("show", run.id)).stdout.match(/\+Line \d+\./g)).toHaveLength(500);
});

test("a command that release 0.1.0 stored clipped is shown whole", () => {
  const command = `echo ${"a".repeat(1500)}; rm -r src; echo ${"b".repeat(1500)}`;
  const approval = { call: "1.1", tool: "run_shell", args: { command }, preview: clip(command, 2000) };
  expect(upgradeRun({ approval }).approval.preview).toBe(command);
});

test("an attached run with no terminal refuses the call and says why", async ({ stack }) => {
  const { stdout, stderr } = await stack.cli("run", "Go", "--model", turnOf(stack, touch("b")));

  expect(stdout).toBe("Done.");
  expect(stderr).toMatch(/no terminal.*--approve auto/);
  expect(existsSync(stack.path("b"))).toBe(false);

  const widening = await stack.cli("run", "Go", "--model", turnOf(stack, tool("add_root", { path: ".." })));
  expect(widening.stderr).toMatch(/no terminal.*--root/);
  expect(widening.stderr).not.toContain("--approve auto");
  expect(widening.exitCode).toBe(3);
});

test.for([
  ["auto", true],
  ["none", true],
  ["off", false],
])("--approve %s asks nobody", async ([approve, runs], { stack }) => {
  const { run } = await stack.calls([touch("b")], { approve });

  expect(run.status).toBe("completed");
  expect(existsSync(stack.path("b"))).toBe(runs);
});

test("--allow lets its command through and stops a chain that only starts with it", async ({ stack }) => {
  const model = turnOf(stack, touch("a"), touch("b && mkdir c"));
  const { id } = await stack.json("run", "Go", "--detach", "--allow", "touch", "--model", model);

  expect((await stack.outlast.runs.wait(id)).pending_approvals).toMatchObject([{ call: "1.2" }]);
  expect(["a", "b", "c"].map((name) => existsSync(stack.path(name)))).toEqual([true, false, false]);
});

test.skipIf(NO_TMUX)(
  "the prompt takes y, a reason, p and a, and goes away when answered elsewhere",
  async ({ stack }) => {
    const names = ["a", "b", "c", "d", "e"];
    const user = await terminal(stack, ["run", "Go", "--model", turnOf(stack, ...[..."abcffde"].map(touch))]);
    const asks = (name) => user.shows(new RegExp(`touch ${name}\\nAllow\\?[^\\n]*\\s*$`));

    await asks("a");
    await user.enter("y");
    await asks("b");
    await user.enter("a bad idea");
    await asks("c");
    await stack.outlast.runs.approve("last");
    await asks("f");
    await user.enter("p");
    await user.shows(/Always allowed in /);
    await asks("d");
    await user.enter("a");
    await user.shows(/Done\..*\[exit 0\]/s);

    expect(names.filter((name) => existsSync(stack.path(name)))).toEqual(["a", "c", "d", "e"]);
    expect((await stack.events("last", "result"))[1].text).toContain("a bad idea");
  },
);

test.skipIf(NO_TMUX)("Ctrl-C stops the run, and a closed terminal does not", async ({ stack }) => {
  const model = turnOf(stack, touch("a"));
  const first = await terminal(stack, ["run", "Go", "--id", "interrupted", "--model", model]);
  const second = await terminal(stack, ["run", "Go", "--id", "left", "--model", model]);
  await first.shows("Allow?");
  await second.shows("Allow?");

  await first.press("C-c");
  await second.close();
  await first.shows("[exit 130]");

  expect((await stack.outlast.runs.get("interrupted")).status).toBe("stopped");
  await stack.outlast.runs.approve("left");
  await stack.reaches("left", "completed");
});
