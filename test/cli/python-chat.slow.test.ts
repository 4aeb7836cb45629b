import { expect } from "vitest";
import { allowKernels, NO_KERNEL } from "../support/kernel.js";
import { test, tool } from "../support/pooled-stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

test.skipIf(NO_KERNEL || NO_TMUX)("Python mode, in two terminals (needs tmux and ipykernel)", async ({ stack }) => {
  const kernels = allowKernels(stack);
  const model = stack.script([{ calls: [tool("run_python", { code: "total = sum(prices)" })] }, { text: "Added up." }]);
  const chat = await terminal(stack, ["--agent-proxy", "--model", model], { rows: 50 });
  await chat.shows("Python in project-");
  const [{ name }] = kernels.list();

  for (const line of ["prices = []", "for n in range(3):", "prices.append(n * 100)", ""]) await chat.enter(line);
  await chat.enter("import time; print('asleep'.upper()); time.sleep(100)");
  await chat.shows("ASLEEP");
  // A cell that is opened in the transcript while it runs still gets the rest of its output.
  await chat.press("C-r", "Enter", "q", "C-c");
  await chat.shows("KeyboardInterrupt");
  await chat.press("-l", "pric");
  await chat.press("Tab");
  await chat.shows(/─\n » prices\s/);
  await chat.press("Enter");
  await chat.shows("[0, 100, 200]");

  await chat.enter("_ = agent.on_turn(lambda turn: print('Heard', turn['answer']))");
  await chat.enter("/agent");
  await chat.enter("Add them up");
  await chat.shows(`# in the kernel ${name}, not confined`);
  await chat.press("y");
  await chat.shows("Heard Added up.");
  await chat.enter("/vars");
  await chat.shows(/total \(agent\) +int {2}300/);
  await chat.enter("/promote total");
  await chat.shows("total is yours.");
  await chat.press("C-d");
  await chat.shows(new RegExp(`outlast --resume \\w+ --attach ${name}\\s+\\[exit 0\\]`));
  expect((await stack.cli("--kernels")).stdout).toMatch(new RegExp(`^${name} +Python 3`));

  const other = await terminal(stack, ["--attach", name]);
  await other.shows(`Python in ${name}`);
  await other.enter("total + 1");
  await other.shows(/total \+ 1\s+301/);
  await other.enter("exit()");
  await other.shows(`The kernel ${name} has ended`);
  expect(kernels.list()).toEqual([]);
});
