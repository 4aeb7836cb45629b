import { execFileSync, spawnSync } from "node:child_process";
import { constants, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect } from "vitest";
import { canAccess } from "../../dist/lib/system/programs.js";
import { call, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";
import { NO_SANDBOX } from "../support/stack.js";

const lacks = (program, ...args) => !process.env.CI && spawnSync(program, args).status !== 0;
const py = (code, timeout_s?) => tool("run_python", { code, timeout_s });

/** A fleet whose agents each run `code`, and a follow-up that does. Gives the notices, and what the models were sent. */
async function fleetRuns(stack, code, options = {}) {
  stack.model.script([call("run_python", { code }), call("final_answer", { answer: "42" })]);
  const { id } = await stack.outlast.fleets.start("What?", { strategy: "vote", fleet: "local/m*2", ...options });
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ status: "completed" });
  const notices = (await stack.events(id, "notice")).flatMap(({ topic, text }) => (topic === "search" ? [] : text));
  const sent = JSON.stringify(stack.model.requests);

  stack.model.script([call("run_python", { code }), say("Checked.")]);
  await stack.outlast.runs.wait((await stack.outlast.followUps.ask(id, "Are you sure?")).id);
  return { notices, sent, followUp: stack.model.requests.at(-1).last };
}

function withoutSandbox(stack) {
  const bin = join(stack.outside, "bin");
  mkdirSync(bin);
  const python = execFileSync("python3", ["-c", "import sys; print(sys.executable, end='')"], { encoding: "utf8" });
  symlinkSync(python, join(bin, "python3"));
  symlinkSync("/usr/bin/mkfifo", join(bin, "mkfifo"));
  stack.env.PATH = bin;
}

describe.skipIf(lacks("python3", "-V"))("run_python (needs python3)", () => {
  test("the coding agent's runs in its folder, and reports errors, silence, floods and timeouts", async ({ stack }) => {
    const calls = [
      py(`open("é.txt", "w").write("'$HOME'")`),
      py("print('before'); 1 / 0"),
      py("print('x' * 100_000)"),
      py("import time; time.sleep(60)", 0.5),
      py("1", 121),
    ];
    const [silent, failed, flood, late, refused] = (await stack.calls([calls], { sandbox: "process" })).results;
    expect(stack.readFile("é.txt")).toBe("'$HOME'");
    expect(silent.text).toContain("printed nothing");
    expect(failed.text).toMatch(/Exit status 1\.\nbefore\n[\s\S]*ZeroDivisionError/);
    expect(flood.text.length).toBeLessThanOrEqual(30_000);
    expect(late.text).toContain("Killed at its timeout");
    expect(refused.text).toContain("Bad arguments");
  });

  test.skipIf(NO_SANDBOX)("a fleet's can write only in scratch, and has no secret or network", async ({ stack }) => {
    stack.writeFile(".env", "TOKEN=hunter2");
    stack.env.PRIVATE = "hunter3";
    const code = `import os, socket
open("note", "w")
print("scratch", "note" in os.listdir(), os.getenv("PRIVATE"), [name for _, name in socket.if_nameindex()])
os.system("cat ${stack.path(".env")}; touch ${stack.path("made")}")`;
    const { notices, sent, followUp } = await fleetRuns(stack, code);
    expect(followUp).toMatch(/scratch True None \['lo'\][\s\S]*Read-only file system/);
    expect(followUp).not.toContain("hunter2");
    expect(sent).toContain("scratch True None ['lo']");
    expect(sent).toContain("Read-only file system");
    expect(sent).not.toContain("hunter2");
    expect(existsSync(stack.path("made"))).toBe(false);
    expect(notices).toEqual([]);
  });

  test.skipIf(NO_SANDBOX)(
    "a fleet's reads only the system's folders, and its Python",
    async ({ stack, onTestFinished }) => {
      const other = mkdtempSync(join(canAccess("/opt", constants.W_OK) ? "/opt" : stack.dir, "outlast-test-"));
      onTestFinished(() => rmSync(other, { recursive: true }));
      const plans = [stack.path("plans.md"), join(other, "plans.md")];
      for (const path of plans) writeFileSync(path, "hunter4");
      // As pyenv lays it out, where only a script leads to the Python.
      const [python, shims] = [join(other, "pyenv/versions/3"), join(other, "pyenv/shims")];
      execFileSync("python3", ["-m", "venv", "--without-pip", python]);
      for (const path of [join(shims, "python3"), join(other, "pyenv/libexec/pyenv")]) {
        mkdirSync(dirname(path));
        writeFileSync(path, `#!/bin/sh\nexec ${python}/bin/python3 "$@"`, { mode: 0o755 });
      }
      stack.env.PATH = `${shims}:${stack.env.PATH}`;
      const code = `import os, sys; print(sys.prefix, os.path.exists("/var/log")); os.system("cat ${plans.join(" ")}")`;
      const { sent, followUp } = await fleetRuns(stack, code);
      for (const text of [sent, followUp]) {
        expect(text).toContain(`${python} False`);
        expect(text).not.toContain("hunter4");
      }
    },
  );

  test("where no sandbox works, a fleet's is off, with one notice", async ({ stack }) => {
    withoutSandbox(stack);
    const { notices, sent, followUp } = await fleetRuns(stack, "print(6 * 7)");
    expect(followUp).toContain("There is no tool named run_python");
    expect(notices).toEqual([expect.stringMatching(/^run_python is off: .*--sandbox process/)]);
    expect(sent).toContain("There is no tool named run_python");
  });

  test("--sandbox process runs a fleet's unconfined", async ({ stack }) => {
    withoutSandbox(stack);
    await fleetRuns(stack, `open("${stack.path("made")}", "w")`, { sandbox: "process" });
    expect(existsSync(stack.path("made"))).toBe(true);
  });

  test("a fleet can be denied it", async ({ stack }) => {
    expect((await fleetRuns(stack, "1", { python: false })).sent).toContain("There is no tool named run_python");
  });
});
