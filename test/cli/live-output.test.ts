import { expect } from "vitest";
import { call, held, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";
import { chat, NO_TMUX, terminal } from "../support/terminal.js";

const TOKEN = "q7Zp4Lm9Xw2Rt8Vk5Nb3";
/** Waits for the test to make a file, and for two minutes at most. */
const upTo = (file) => `for i in {1..2400}; do [ -e ${file} ] && break; sleep .05; done`;

function watched(process, stream) {
  let text = "";
  process[stream].on("data", (chunk) => (text += chunk));
  return () => text;
}

test("run, attach and logs -f print a command's lines as it runs, masked and plain, and each once", async ({
  stack,
}) => {
  Object.assign(stack.env, { DEPLOY_TOKEN: TOKEN });
  stack.writeFile(
    "build.sh",
    `printf '\\033[31mcompiling\\033[0m\\n10%%\\r99%%\\n\\033]0;title\\007key %s' "\${DEPLOY_TOKEN:0:10}"; ${upTo("go")}
    echo "\${DEPLOY_TOKEN:10}"; ${upTo("end")}; printf linked`,
  );
  const model = stack.script([{ calls: [tool("run_shell", { command: "bash build.sh" })] }, { text: "Done." }]);
  const flags = ["--model", model, "--approve", "auto", "--pass-env", "DEPLOY_TOKEN", "--id", "live-lines"];
  const run = stack.cli("run", "Build", ...flags);
  const screens = [watched(run, "stderr")];
  await expect.poll(screens[0]).toContain("│ 99%");
  const [attach, logs] = [stack.cli("attach", "live-lines"), stack.cli("logs", "live-lines", "-f")];
  screens.push(watched(attach, "stderr"), watched(logs, "stdout"));
  for (const screen of screens) await expect.poll(screen).toContain("│ 99%");
  stack.writeFile("go", "");
  for (const screen of screens) await expect.poll(screen).toContain("│ key");
  stack.writeFile("end", "");
  await Promise.all([run, attach, logs]);

  const lines = ["compiling", "99%", "key [DEPLOY_TOKEN]", "linked"].map((line) => `  │ ${line}\n`);
  for (const screen of screens)
    expect(screen()).toContain(`● run_shell bash build.sh\n${lines.join("")}✓ run_shell bash build.sh`);
  const mentions = (await stack.events("live-lines")).filter((event) => JSON.stringify(event).includes("compiling"));
  expect(mentions.map(({ type }) => type)).toEqual(["result"]);
});

test("of a flood only the newest lines are shown, and a gate's output is live too", async ({ stack }) => {
  const gate = `seq 1000000; ${upTo("go")}; seq 1000001 1000002; ${upTo("end")}`;
  const model = stack.script([{ text: "Done." }]);
  const { id } = await stack.json("until", "Pass", "--gate", gate, "--model", model, "--approve", "auto", "--detach");
  const lines = [];
  for await (const { output } of stack.outlast.runs.follow(id, { tree: true })) {
    for (const printed of output) {
      expect(printed.lines.join("\n").length).toBeLessThan(17_000);
      lines.push(...printed.lines);
    }
    if (lines.at(-1) === "1000000") stack.writeFile("go", "");
    if (lines.at(-1) === "1000002") break;
  }
  stack.writeFile("end", "");
  expect(lines.slice(-3)).toEqual(["1000000", "1000001", "1000002"]);
  expect(lines.length).toBeLessThan(100_000);
  const skipped = (line) => Number(/^\[… ([\d,]+) bytes? not shown …\]$/.exec(line)?.[1].replaceAll(",", ""));
  expect(lines.reduce((sum, line) => sum + (skipped(line) || line.length + 1), 0)).toBe(6_888_896 + 16);
});

test.skipIf(NO_TMUX)("the chat and a terminal show a command's last lines until its result", async ({ stack }) => {
  const command = `seq -f 'step %g.' 20; printf 'at %s%%' 45; ${upTo("go")}`;
  const closing = held(say("Built."));
  stack.model.script([call("run_shell", { command }), closing]);
  const user = await chat(stack, ["--approve", "auto"]);
  await user.enter("Build");
  await user.shows(/step 16\.\n.*step 20\.\n.*at 45%/s);
  expect(await user.screen()).not.toContain("step 15.");

  const attached = await terminal(stack, ["attach", "last"]);
  await attached.shows(/│ step 16\.\n.*│ at 45%\n.*run_shell/s);
  stack.writeFile("go", "");
  await closing.reached;
  closing.release();
  await attached.shows("[exit 0]");
  expect(await attached.screen()).not.toContain("│ step");
  await user.shows(/✓ run_shell.*Built\./s);
  expect(await user.screen()).not.toContain("step 16.");
});
