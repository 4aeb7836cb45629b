import { execa } from "execa";
import { describe, expect } from "vitest";
import { call, held, say, together } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import { chat, NO_TMUX } from "../support/terminal.js";

const edit = (oldText, newText) => call("replace_text", { path: "a.txt", edits: [{ oldText, newText }] });

test("with no terminal, it prints help", async ({ stack }) => {
  expect(await stack.cli()).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/USAGE.*\bchat\b/s) });
  expect(await stack.cli("chat")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("needs a terminal") });
});

describe.skipIf(NO_TMUX)("in a terminal", () => {
  test("a task, each answer to an approval, and an undo", async ({ stack }) => {
    stack.writeFile("a.txt", "one\n");
    stack.writeFile("docs/notes.md", "Keep it short.\n");
    const first = held(together(say("I will **change** it."), edit("one", "two")));
    const later = ["no", "three", "four"].map((word) => edit(word === "four" ? "three" : "two", word));
    stack.model.script([first, ...later, edit("four", "five"), say("# Done\n\n- all `five`")]);
    const user = await chat(stack);

    await user.type("Count up, as in @note");
    await user.shows("→ docs/notes.md");
    await user.press("Tab", "Enter");
    expect(JSON.stringify((await first.reached).body)).toContain("Keep it short.");
    await user.type("y");
    first.release();
    await user.shows(/┆ I will change it\..*1 - one\n.*1 \+ two\n.*Send or clear your message first/s);
    expect(stack.readFile("a.txt")).toBe("one\n");

    await user.press("BSpace", "y");
    await user.shows(/✓ replace_text a.txt {2}\+1 -1.*\+ no\n.*Allow/s);
    await user.enter("a bad idea");
    await user.shows(/Refused: a bad idea.*\+ three\n.*Allow/s);
    await user.type("mind the end");
    await user.press("C-y");
    await user.shows(/note: mind the end.*\+ four\n.*Allow/s);
    await user.enter("a");
    await user.shows(/ Done\n\s+- all five\n.*approve auto · context 1% of/s);
    expect(stack.readFile("a.txt")).toBe("five\n");
    expect(stack.model.requests[3].last).toContain("mind the end");

    await user.press("C-g");
    await user.shows("approve ask");
    await user.enter("/undo");
    await user.shows("undid this turn");
    expect(stack.readFile("a.txt")).toBe("one\n");
    await user.enter("/redo");
    await user.shows("took back the undo");
    expect(stack.readFile("a.txt")).toBe("five\n");
    await user.press("C-d");
    await user.shows(/all five.*outlast --resume \w+\n\[exit 0\]/s);
    expect(await user.ask("#{alternate_on} #{cursor_flag}")).toBe("0 1");
  });

  test("typing steers, ctrl+c stops, and a killed chat loses nothing", async ({ stack }) => {
    const [looking, closing] = [held(call("ls", { path: "." })), held(say("Finished after all."))];
    stack.model.script(({ last }) => {
      if (last === "Look around") return looking;
      return last.includes("Try again") ? closing : say("Half a thou", { breaks: "stall" });
    });
    const user = await chat(stack, ["--id", "steered"]);

    await user.enter("Look around");
    await looking.reached;
    await user.enter("Only the top folder");
    await expect.poll(() => stack.events("steered", "message")).toHaveLength(2);
    looking.release();
    await user.shows(/Only the top folder.*✓ ls.*Half a thou.*Writing/s);
    expect(stack.model.requests[1].last).toContain("Only the top folder");

    await user.press("C-c");
    await user.shows("Stopped by the user.");
    expect(await user.screen()).not.toContain("Half a thou");
    await user.press("C-p", "C-p");
    await user.shows(/─\n ❯ Look around/);
    await user.press("C-c");
    await user.enter("Try again");
    await closing.reached;
    const { stdout: pid } = await execa("pgrep", ["-P", await user.ask("#{pane_pid}")]);
    process.kill(Number(pid), "SIGKILL");
    await user.shows("[exit 137]");

    const back = await chat(stack, ["--resume", "last"]);
    await back.shows(/Look around.*✓ ls.*Try again.*Thinking/s);
    closing.release();
    await back.shows("Finished after all.");
    expect((await stack.outlast.runs.turns("steered")).map(({ status }) => status)).toEqual(["stopped", "completed"]);
    await back.press("Never mind", "Enter", "C-c");
    await back.shows(/Never mind.*Stopped by the user\.\s*\n─/s);
    await back.press("C-c", "C-c");
    await back.shows("[exit 0]");
  });
});
