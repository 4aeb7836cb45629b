import { expect } from "vitest";
import { call, held, say, together } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

/** A turn that has planned, edited, delegated and left a command running, and now waits for its model. */
async function busyTurn(stack, id) {
  stack.writeFile("a.py", "x = 1\n");
  const closing = held(say("Shipped."));
  const own = [
    together(say("First a plan."), call("set_plan", { title: "Ship", items: ["Read it", "Fix it"] })),
    call("replace_text", { path: "a.py", edits: [{ oldText: "x = 1", newText: "x = 2" }] }),
    call("run_shell", { command: "echo 'y = 3' >> a.py; echo new > '日本 語.txt'" }),
    call("run_shell_bg", { command: "printf 'serving \\033[2J now\\n'; sleep 60" }),
    together(say("I need help.\nDelegating it."), call("delegate_search", { questions: ["What is in a.py?"] })),
    closing,
  ];
  const child = [call("view_file", { path: "a.py" }), say("Two variables.")];
  stack.model.script(({ messages }) => (messages[0].text.includes("What is in a.py?") ? child : own));
  await stack.outlast.runs.start("Ship it", { id, model: "local/m", approve: "auto" });
  await closing.reached;
  return closing;
}

test.skipIf(NO_TMUX)("the pane shows a turn at work, opens rows, and moves on to the next turn", async ({ stack }) => {
  const closing = await busyTurn(stack, "shipping");
  const user = await terminal(stack, ["pane", "shipping"], { columns: 40, rows: 30 });
  const snapshot = await stack.json("pane", "shipping");

  expect(snapshot).toMatchObject({
    busy: true,
    root: { state: "running", steps: 5, status: "Delegating it." },
    plan: [{ text: "Read it" }, { text: "Fix it", status: "pending" }],
    subs: [{ state: "completed", calls: [{ line: "view_file a.py", ok: true, done: true }], answer: "Two variables." }],
    files: [
      { path: "a.py", added: 2, removed: 1, diff: "@@ -1,1 +1,2 @@\n-x = 1\n+x = 2\n+y = 3" },
      { path: "日本 語.txt", added: 1, removed: 0 },
    ],
    background: [{ kind: "shell", state: "running" }],
    notes: [{ text: "First a plan." }, { text: "I need help.\nDelegating it." }],
  });

  await user.shows(/main · step 5.*Plan 0\/2.*▸ a\.py +\+2 -1/s);
  await user.click("▸ a.py");
  await user.shows(/▾ a\.py.*-x = 1\s+\+x = 2/s);
  await user.press("k", "Enter");
  await user.shows(/✓ view_file a\.py.*= Two variables\./s);
  await user.press("Space", "j", "j", "j", "Enter");
  await user.shows(/Plan 0\/2.*serving {2}now/s);
  await user.press("p");
  await user.shows(/serving.*Waiting for data/s);
  await user.tmux("kill-pane");

  await user.tmux("resize-window", "-x", "30", "-y", "8");
  await user.shows("j/k · ⏎ open");
  await user.press("G");
  await user.shows(/First a plan\.\s+j\/k/);
  await user.press("g");
  closing.release();
  await user.shows(/main · idle.*Plan/s);

  stack.model.script(Array(7).fill(call("create_file", { path: "b.txt", text: "b" })));
  await user.tmux("resize-window", "-x", "60", "-y", "30");
  await stack.outlast.runs.start("More", { resume: "shipping", model: "local/m" });
  await user.shows("Waits for approval: create_file b.txt");
  expect(await user.screen()).not.toContain("Sub-agents");

  await user.press("q");
  await user.shows("[exit 0]");
  const modes = await user.tmux("display", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag} #{wrap_flag}");
  expect(modes.stdout).toBe("0 0 1 1");
});

test("a sub-agent that an earlier turn left at work stays in the next turn's snapshot", async ({ stack }) => {
  const { runs } = stack.outlast;
  const late = held(say("Found it."));
  const own = [call("delegate_async", { question: "Dig deep" }), say("Started."), say("Still digging.")];
  stack.model.script(({ messages }) => (messages[0].text.includes("Dig deep") ? [late] : own));
  const first = await runs.wait((await runs.start("Go", { model: "local/m" })).id);
  await late.reached;
  const next = await runs.wait((await runs.start("And?", { model: "local/m", resume: first.id })).id);

  expect(await stack.json("pane")).toMatchObject({
    busy: false,
    run: { id: next.id },
    subs: [{ id: `${first.id}/1`, state: "running" }],
    background: [{ kind: "agent", label: "Dig deep", state: "running" }],
  });
  late.release();
  await runs.wait(`${first.id}/1`);
});
