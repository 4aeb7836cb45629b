import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { expect } from "vitest";
import { Command, endCommands } from "../../dist/activities/sandbox/commands.js";
import { OUTCOME_UNKNOWN } from "../../dist/lib/engine/prompts.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { test, tool } from "../support/stack.js";

const UNCONFINED = { sandbox: "process" };
const sh = (command, more = {}) => tool("run_shell", { command, ...more });

/** Runs until the test makes the file `go`, and for a minute at most. */
const HELD =
  "echo $PPID > runner; echo before; echo $$ >> began; for i in {1..1200}; do [ -e go ] && break; sleep .05; done";

async function begin(stack, command, more = {}) {
  const model = stack.script([{ calls: [sh(command, more)] }, { text: "Done." }]);
  const { id } = await stack.outlast.runs.start("Do it.", { model, approve: "auto", ...UNCONFINED });
  await expect.poll(() => existsSync(stack.path("began")) && stack.readFile("began")).toMatch(/\n/);
  return id;
}

async function isAlive(pid) {
  const { stdout } = await execa("ps", ["-o", "stat=", "-p", pid.trim()], { reject: false });
  return /^\s*[^Z\s]/.test(stdout);
}

test("a command's output, status and folder reach the model, and no key reaches the command", async ({ stack }) => {
  Object.assign(stack.env, { OPENAI_API_KEY: "sk-planted-0123456789", PLAIN: "kept-in-memory" });
  stack.writeFile("sub/file", "");
  const { results } = await stack.calls(
    [
      [
        sh("echo one; echo two > /dev/stderr; echo three"),
        sh("echo broken >&2; exit 3"),
        sh("kill -9 $$"),
        sh("pwd", { cwd: "sub" }),
        sh("pwd", { cwd: "sub/file" }),
        sh("pwd", { cwd: ".." }),
        sh("cat; echo read to the end"),
        sh("env"),
        sh(`grep -rlD skip "$PLAIN" ${stack.home}/state/commands --exclude=head`),
        sh("echo \0"),
      ],
    ],
    UNCONFINED,
  );
  const [ordered, failed, killed, inSub, inFile, outside, stdin, env, onDisk, nul] = results;
  expect(ordered).toMatchObject({ text: "one\ntwo\nthree", error: false, details: { exit_code: 0 } });
  expect(failed).toMatchObject({ text: "ERROR: Exit status 3.\nbroken", details: { summary: "exit 3", exit_code: 3 } });
  expect(killed.details.exit_code).toBe(137);
  expect(inSub.text).toBe(stack.path("sub"));
  expect(inFile.text).toBe("ERROR: sub/file is not a folder. Find it with ls, or leave out cwd.");
  expect(outside.text).toMatch(/^ERROR: .*outside/);
  expect(stdin.text).toBe("read to the end");
  expect(env.text).toContain("PLAIN=kept-in-memory");
  expect(env.text).not.toMatch(/OPENAI_API_KEY|sk-planted/);
  expect(onDisk.text).toBe("ERROR: Exit status 1.");
  expect(nul.text).toContain("NUL");
});

test("nothing a command starts outlives it, and a gigabyte of output is not kept", async ({ stack }) => {
  const { results } = await stack.calls(
    [
      [
        sh("sleep 100 & echo $! > background; echo left"),
        sh(`echo began; sh -c 'trap "" TERM; echo $$ > stubborn; sleep 100' & wait`, { timeout: 1 }),
        sh("echo first; yes 123456789 | head -c 1000000000; echo last"),
        sh(`du -sk ${stack.home}/state/commands | cut -f1`),
      ],
    ],
    UNCONFINED,
  );
  const [background, stubborn, flood, disk] = results;
  expect(background).toMatchObject({ text: "left", error: false });
  expect(stubborn.text).toBe(
    "ERROR: Killed at its timeout of 1 second.\nbegan\nIf it needs more time, give it a longer timeout, or start it with run_shell_bg if you have that.",
  );
  for (const name of ["background", "stubborn"]) await expect.poll(() => isAlive(stack.readFile(name))).toBe(false);
  expect(flood.text).toMatch(/^first\n123456789\n.*\nlast\n999,475,723 bytes from the middle/s);
  expect(Number(disk.text)).toBeLessThan(1024);
});

test("a command outlives its worker, and the next one collects its output and status", async ({ stack }) => {
  const run = await begin(stack, `${HELD}; echo after; exit 7`);
  await stack.kill("worker");
  stack.writeFile("go", "");

  await stack.reaches(run, "completed");
  expect(await stack.events(run, "result")).toMatchObject([{ text: "ERROR: Exit status 7.\nbefore\nafter" }]);
  expect(stack.readFile("began")).toMatch(/^\d+\n$/);
});

test("time in which a command and its runner were frozen does not count towards its timeout", async ({ stack }) => {
  const run = await begin(stack, HELD, { timeout: 5 });
  const pids = ["runner", "began"].map((name) => Number(stack.readFile(name)));
  for (const pid of pids) process.kill(pid, "SIGSTOP");
  await sleep(5100);
  for (const pid of pids) process.kill(pid, "SIGCONT");
  // A timer that fell due meanwhile fires before the command can end.
  await sleep(200);
  stack.writeFile("go", "");

  await stack.reaches(run, "completed");
  expect(await stack.events(run, "result")).toMatchObject([{ text: "before", error: false }]);
});

test("if the runner dies, so does its command, and the model is told that the outcome is unknown", async ({
  stack,
}) => {
  const run = await begin(stack, HELD);
  const folder = join(stack.home, "state/commands", run);
  await expect.poll(() => readFileSync(join(folder, readdirSync(folder)[0], "head"), "utf8")).toBe("before\n");
  process.kill(Number(stack.readFile("runner")), "SIGKILL");

  await stack.reaches(run, "completed");
  expect(await stack.events(run, "result")).toMatchObject([{ text: `ERROR: ${OUTCOME_UNKNOWN}\nbefore` }]);
  expect(stack.readFile("began")).toMatch(/^\d+\n$/);
  await expect.poll(() => isAlive(stack.readFile("began")), { timeout: 10_000 }).toBe(false);
});

test("a stop kills the command and reports how far it got", async ({ stack }) => {
  const run = await begin(stack, `trap '' TERM; ${HELD}`);
  await stack.outlast.runs.stop(run);

  await stack.reaches(run, "stopped");
  expect(await stack.events(run, "result")).toMatchObject([{ text: expect.stringMatching(/stopped.*\nbefore$/) }]);
  expect(await isAlive(stack.readFile("began"))).toBe(false);
  expect(existsSync(join(stack.home, "state/commands", run))).toBe(false);
});

test("attempts that overlap, or come after the run's end, do not run a command again", async ({ stack }) => {
  const home = locateHome(stack.env);
  const { key } = Command.reserve(home, "overlap");
  const attempt = async () => {
    const command = new Command(home, "overlap", key);
    await command.start({ argv: ["tee", "-a", "log"], stdin: "ran\n", cwd: stack.dir, env: stack.env });
    return [(await command.wait()).how, command.output()];
  };

  expect(await Promise.all([attempt(), attempt(), attempt()])).toEqual(Array(3).fill(["exited", "ran\n"]));
  await endCommands(home, "overlap");
  expect(await attempt()).toEqual(["lost", ""]);
  expect(stack.readFile("log")).toBe("ran\n");
});

test("a worker that dies just after it has started a runner does not take the runner with it", async ({ stack }) => {
  const home = locateHome(stack.env);
  const command = Command.reserve(home, "orphan");
  const job = { argv: ["echo", "ran"], cwd: stack.dir, env: stack.env };
  const worker = `
    import { Command } from "${new URL("../../dist/activities/sandbox/commands.js", import.meta.url)}";
    new Command(${JSON.stringify(home)}, "orphan", "${command.key}").start(${JSON.stringify(job)});
    setImmediate(() => process.kill(process.pid, "SIGKILL"));`;
  await execa(process.execPath, ["--input-type=module"], { input: worker, reject: false });

  await expect.poll(() => command.isStartable).toBe(false);
  expect([await command.wait(), command.output()]).toMatchObject([{ how: "exited", code: 0 }, "ran\n"]);
  await endCommands(home, "orphan");
});
