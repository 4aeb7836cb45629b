import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { allowKernels, NO_KERNEL, PYTHON, userKernel } from "../support/kernel.js";
import { overStdio } from "../support/mcp.js";
import { test, tool } from "../support/stack.js";

const py = (code, timeout_s?) => tool("run_python", { code, timeout_s });
const look = (code?, scope?) => tool("inspect_python", { code, scope });

describe.skipIf(NO_KERNEL)("a kernel (needs ipykernel: set OUTLAST_TEST_PYTHON)", () => {
  test("the agent reads the user's names, cannot rebind or delete one, and a value is promoted", async ({ stack }) => {
    stack.model.script([]);
    stack.env.GITHUB_TOKEN = "planted-token-1";
    const { name, kernel, cell } = await userKernel(stack);
    await cell("import os, collections\nrate = 2\nrows = [1, 2, 3]\ncounts = collections.defaultdict(int)");
    await cell("def reset():\n    global rate, fresh\n    rate, fresh = 0, 1");

    const steps = [
      [py("class Sum:\n    value = sum(row * rate for row in rows)\ntotal = Sum.value\ntotal"), "12"],
      [py("rate = 5\nprint('é😀\\\\', rate)"), /^é😀\\ 5\n\[You now have your own rate\./],
      [look("rate", "isolated"), "2"],
      [look(), /rate: int = 5 \(yours, hiding the user's\).*rows: list = \[1, 2, 3\] \(the user's\)/s],
      [py("del rate\nrate"), "2"],
      [py("print('ran'); del rows"), "ERROR: rows is the user's, so you cannot delete it. Nothing was run."],
      [py("reset()"), /put back: rate, fresh\./],
      [py("import __main__\ndel __main__.rows\nget_ipython().user_ns['os'] = 1"), /put back: os, rows\./],
      [py("del os; print('before'); 1 / 0"), /^ERROR: before\nTraceback.*\n {2}File "<agent \w+>", line 1.*ZeroDiv/s],
      [py("raise SystemExit(3)"), /SystemExit: 3/],
      [py("def ("), /SyntaxError/],
      [py("print('x' * 5_000_000)"), /^x+\n\[Cut: .* result:/],
      [py("while True: pass", 0.2), "ERROR: Interrupted at its timeout of 0.2 seconds."],
      [py("[name for name in os.environ if name.endswith(('API_KEY', '_TOKEN'))]"), "[]"],
      [look("len(rows[1:])"), "2"],
      [look("counts['new']"), /KeyError/],
      [look("rows.clear()"), /Use run_python/],
      [look("os.environ"), /Use run_python/],
      [look("reset.__globals__"), /Use run_python/],
    ];
    const { results } = await stack.calls(
      steps.map(([call]) => call),
      { kernel: name },
    );
    expect(results.map(({ text }) => text)).toEqual(
      steps.map(([, text]) => (text instanceof RegExp ? expect.stringMatching(text) : text)),
    );
    expect(await cell("rate, rows, os.name, len(counts), {'total', 'fresh'} & set(dir())")).toBe(
      "(2, [1, 2, 3], 'posix', 0, set())",
    );

    await kernel.promote("total");
    await expect(kernel.promote("total")).rejects.toThrow("The agent has no variable named total.");
    await expect(kernel.promote("rate")).rejects.toThrow("You already have rate.");
    await kernel.promote("rate", { replace: true });
    expect(await cell("total, rate")).toBe("(12, 0)");
    expect(await kernel.complete("'😀' + tot")).toEqual({ from: 7, matches: ["total"] });

    const readOnly = await overStdio(stack, "--kernel", name);
    expect(readOnly.names).not.toContain("run_python");
    expect(await readOnly.call("inspect_python", { code: "total" })).toEqual({ text: "12" });
    const writing = await overStdio(stack, "--kernel", name, "--write", "--tools", "code");
    expect(writing.names.filter((each) => each === "run_python")).toHaveLength(1);
    expect(await writing.call("run_python", { code: "total + 1" })).toEqual({ text: "13" });
  });

  test("a cell outlives its worker and runs once, a stop hits only the agent's, and a death is reported", async ({
    stack,
  }) => {
    const { name, kernel, cell } = await userKernel(stack);
    const { runs, kernels } = stack.outlast;
    await cell("import os, time\nlog = []");
    const start = async (...calls) => {
      const model = stack.script([...calls.map((call) => ({ calls: [call] })), { text: "Done." }]);
      return (await runs.start("Do it.", { model, approve: "auto", kernel: name })).id;
    };
    const waitFor = (file) =>
      `open("began-${file}", "w").close()\nwhile not os.path.exists("${file}"): time.sleep(0.02)`;
    const began = (file) => expect.poll(() => existsSync(stack.path(`began-${file}`))).toBe(true);
    const texts = async (id) => (await stack.events((await runs.wait(id)).id, "result")).map(({ text }) => text);

    const crashed = await start(py(`log.append("once")\n${waitFor("go")}\nlog`));
    await began("go");
    await stack.kill("worker");
    stack.writeFile("go", "");
    expect(await texts(crashed)).toEqual(["['once']"]);

    const running = await start(py(waitFor("never")));
    await began("never");
    await runs.stop(running);
    expect(await texts(running)).toEqual(["ERROR: Interrupted before it finished."]);

    const users = cell(waitFor("mine"));
    await began("mine");
    const queued = await start(py("log.append('late')"));
    await expect.poll(() => stack.events(queued, "call_started")).toHaveLength(1);
    await runs.stop(queued);
    stack.writeFile("mine", "");
    expect([await users, await cell("log")]).toEqual(["", "['once']"]);

    const ended = expect.stringContaining(`ERROR: The kernel ${name} has ended, and its variables are gone.`);
    expect(await texts(await start(py("os._exit(1)"), look()))).toEqual([ended, ended]);
    await expect(kernel.execute("1")).rejects.toThrow("has ended");
    expect(kernels.list()).toEqual([]);
    await expect(start(look())).rejects.toThrow(`No kernel named ${name} is running.`);
  });

  test("an idle kernel ends, and a missing Python or ipykernel gives the install command", async ({ stack }) => {
    const kernels = allowKernels(stack);
    stack.env.OUTLAST_KERNEL_IDLE_SECONDS = "0.5";
    const { connection_file } = await kernels.start();
    await expect.poll(() => kernels.list()).toEqual([]);
    expect(existsSync(connection_file)).toBe(false);

    const bare = join(stack.outside, "bare");
    stack.env.OUTLAST_PYTHON = `${bare}/bin/python`;
    await expect(kernels.start()).rejects.toThrow("apt install python3-ipykernel");
    execFileSync(PYTHON, ["-m", "venv", "--without-pip", bare]);
    await expect(kernels.start()).rejects.toThrow(`\`${bare}/bin/python -m pip install ipykernel\``);
    await expect(stack.calls([], { kernel: "any", sandbox: "os" })).rejects.toThrow("is not confined");
  });
});
