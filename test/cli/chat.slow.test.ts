import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { call, held, say, together } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import { test as alone } from "../support/stack.js";
import { chat, NO_TMUX } from "../support/terminal.js";

describe.skipIf(NO_TMUX)("in a terminal", () => {
  test("40 columns, wide characters, escape codes, a 1 MB paste and a resize leave a sound screen", async ({
    stack,
  }) => {
    const pasted = "\tA line of a big log, 日本語.\n".repeat(36_000).trim();
    const text = "\x1b[2J\x1b]0;owned\x07\x1b[?1049lcodes\n";
    const streamed = say(`${"日本語のテキスト🙂 ".repeat(8)}\x1b[2J the end`, { breaks: "stall" });
    stack.model.script([call("create_file", { path: "codes", text }), streamed]);
    const user = await chat(stack, ["--approve", "auto", "--context", "2000000"], { columns: 40, rows: 30 });
    const frame = (columns) =>
      new RegExp(`\\\\x1b\\[2J\\s+the\\s+end\n.*\n─{${columns}}\n ❯ [^\n]*\n─{${columns}}\n local/m [^\n]*$`, "s");

    await user.paste(pasted);
    await user.shows("[paste #1 +36000 lines]");
    await user.press("Enter");
    await user.shows(frame(40));
    expect(await user.screen()).toContain(String.raw`\x1b[2J\x1b]0;owned`);
    expect(stack.model.requests[0].last === pasted).toBe(true);
    for (const columns of [160, 40]) {
      await user.tmux("resize-window", "-x", `${columns}`, "-y", "24");
      await user.shows(frame(columns));
    }
    expect(await user.ask("#{alternate_on} #{pane_title}")).toMatch(/^1 (?!owned)/);

    await user.enter("/background");
    await user.shows(/carries on in the background.*\[exit 0\]/s);
    expect((await stack.outlast.runs.get("last")).status).toBe("running");
  });

  test("browsing, settings, the plan, a fleet and a fork", async ({ stack }) => {
    stack.writeFile("a.txt", "a needle\n");
    const plan = call("set_plan", { title: "Steps", items: ["Read", "Report"] });
    stack.model.script([
      together(plan, call("view_file", { path: "a.txt" })),
      say("Read it."),
      say("Again."),
      say("Forked."),
    ]);
    const user = await chat(stack, [], { columns: 120, rows: 40 });

    await user.enter("Read a.txt");
    await user.shows("Read it.");
    expect(await user.screen()).not.toContain("needle");
    await user.press("Up", "?");
    await user.enter("NEEDLE");
    await user.shows(/▌.*a needle/);
    await user.press("y");
    await user.shows("Copied");
    expect((await user.tmux("show-buffer")).stdout).toMatch(/view_file.*a needle/s);
    await user.press("q", "C-t");

    for (const line of [
      "/steps many",
      "/steps 7",
      "/model local/other",
      "/root add ..",
      "/todo 1 done",
      "/attach none.png",
    ])
      await user.enter(line);
    await user.shows(/must be auto or.*at most 7 steps.*none.png is not a file.*✓ 1\. Read.*local\/other/s);
    await user.enter("Once more");
    await user.shows("Again.");
    expect(await stack.outlast.runs.get("last")).toMatchObject({
      model: "local/other",
      limits: { max_steps: 7 },
      roots: [stack.dir, stack.outside],
      plan: { items: [{ status: "done" }, { status: "pending" }] },
    });

    await user.enter("/fork Take another way");
    await user.shows(/Again\..*Take another way.*Forked\./s);
    expect(existsSync(join((await stack.outlast.runs.get("last")).roots[0], "a.txt"))).toBe(true);
    await user.enter('/fleet What is it? -s vote -f "mock@local:42*2" --no-web');
    await user.shows(/Committed 42.*outlast ask/s);
    await user.enter("/quit");
    await user.shows("[exit 0]");
  });

  test("opening calls, compacting, stopping, continuing, and moving between conversations", async ({ stack }) => {
    stack.writeFile("a.txt", "a needle\n");
    const late = held(say("At last."));
    stack.model.script(({ last }) => {
      if (last === "Read it") return call("view_file", { path: "a.txt" });
      return last.includes("Take your time") ? late : say("It has one line.");
    });
    const user = await chat(stack, ["--theme", "nord"], { columns: 100, rows: 40 });

    await user.enter("Read it");
    await user.shows("It has one line.");
    await user.press("C-o");
    await user.shows(/path: a\.txt.*a needle/s);
    await user.enter("/compact keep the needle");
    await user.shows("into a summary");
    expect(JSON.stringify(stack.model.requests.at(-1).body)).toContain("keep the needle");

    await user.enter("Take your time");
    await late.reached;
    await user.enter("/stop");
    await user.shows("Stopped by the user.");
    await user.enter("/continue");
    await user.shows(/resumed.*Thinking/s);
    await user.enter("/new");
    await user.shows(/Run \w+ carries on/);
    expect(await user.screen()).not.toContain("Read it");
    late.release();
    await user.enter("/resume");
    await user.shows(/Read it.*into a summary.*At last\./s);
  });

  test("a sub-agent's question comes to the prompt, and its answer stays in the transcript", async ({ stack }) => {
    const child = [call("create_file", { path: "b.txt", text: "below\n" }), say("Written.")];
    const own = [call("delegate_search", { questions: ["Write b.txt"] }), say("It is there.")];
    stack.model.script(({ messages }) => (messages[0].text.includes("Write b.txt") ? child : own));
    const user = await chat(stack, ["--subagent-writes", "--id", "above"]);

    await user.enter("Hand it over");
    await user.shows(/above\/1 asks: b\.txt.*1 \+ below.*Allow create_file b\.txt/s);
    await user.enter("y");
    await user.shows(/Approved for above\/1: create_file b\.txt.*It is there\./s);
    expect(stack.readFile("b.txt")).toBe("below\n");
  });

  alone("when the service restarts, the screen says so and carries on", async ({ fresh: stack }) => {
    const reply = held(say("Still here."));
    stack.model.script([reply]);
    const user = await chat(stack);
    await user.enter("Go");
    await reply.reached;

    await stack.kill("worker");
    await user.shows("The service restarted.");
    reply.release();
    await user.shows("Still here.");
    // The socket goes with this home, before the usual clean-up could use it.
    await user.close();
  });
});
