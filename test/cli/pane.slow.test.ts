import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test, tool } from "../support/pooled-stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

test.skipIf(NO_TMUX)(
  "a file's snapshot is drawn, a bad one is survived, and only changes are written",
  async ({ stack }) => {
    const plan = [{ text: "An unchanged line", status: "active" }];
    const save = (word) => {
      const snapshot = {
        at: 1,
        busy: true,
        root: { state: "waiting", status: word },
        plan,
        notes: [{ at: 1, text: word }],
      };
      stack.writeFile("now.json", `\ufeff${JSON.stringify(snapshot)}\r\n`);
    };
    save("Before");
    const user = await terminal(stack, ["pane", "now.json", "--every", "0.02"], { columns: 60 });
    await user.shows(/Before.*unchanged.*Before/s);
    const written = join(stack.outside, "written");
    await user.tmux("pipe-pane", `cat > ${written}`);

    expect((await stack.cli("pane", "now.json")).stdout).toMatch(/^\? main · step 0.*▶ An unchanged line/s);
    // The keyboard's mode is set by a timer, once.
    expect(readFileSync(written, "utf8").replace("\x1b[>4;2m", "")).toBe("");
    save("After");
    await expect.poll(() => readFileSync(written, "utf8")).toMatch(/After.*After/s);
    expect(readFileSync(written, "utf8")).not.toContain("unchanged");

    stack.writeFile("now.json", '{"busy": tr');
    await user.shows(/! now\.json is not a snapshot.*After/s);
    expect(await stack.cli("pane", "now.json")).toMatchObject({ exitCode: 2, stdout: "" });
    save("Mended");
    await user.shows(/^\? main.*Mended/s);
  },
);

test.skipIf(NO_TMUX)("/pane follows the chat's conversation, and stays closed once closed", async ({ stack }) => {
  const model = stack.script([
    { text: "Making a plan.", calls: [tool("add_todo", { text: "Beside" })] },
    { text: "Done." },
  ]);
  const user = await terminal(stack, ["--model", model], { columns: 120 });
  const beside = async () => (await user.tmux("capture-pane", "-p", "-t", ".1")).stdout;
  const panes = async () => (await user.tmux("display", "-p", "#{window_panes}")).stdout;
  await user.shows("❯");
  await user.enter("/pane ");
  await user.shows("The pane is open");
  await user.enter("Go");
  await expect.poll(beside).toMatch(/main · idle.*○ Beside/s);

  await user.tmux("send-keys", "-t", ".1", "q");
  await expect.poll(panes).toBe("1");
  await user.enter("/new ");
  await user.enter("Again");
  await user.shows(/Again.*Done\./s);
  expect(await panes()).toBe("1");
});
