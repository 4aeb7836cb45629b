import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, vi } from "vitest";
import { NO_DOCKER, startEngine } from "../support/docker.js";
import { answer } from "../support/fleet.js";
import { call, say } from "../support/model-server.js";
import { test, tool } from "../support/stack.js";
import { checkWorktreeRefs } from "../support/worktree-refs.js";

const DOCKER = { sandbox: "docker" };
const sh = (command) => tool("run_shell", { command });
const py = (code, timeout_s?) => tool("run_python", { code, timeout_s });

test("without an engine, a run and a fleet pause before any model call, and doctor says why", async ({ fresh }) => {
  fresh.env.DOCKER_HOST = `unix://${fresh.outside}/none.sock`;
  fresh.model.script([say("Unpaid.")]);
  const { runs, fleets } = fresh.outlast;
  const started = [
    await runs.start("Do it.", { model: "local/m", ...DOCKER }),
    await fleets.start("What?", { strategy: "single", fleet: "local/m", ...DOCKER }),
  ];
  for (const { id } of started)
    expect((await fresh.reaches(id, "paused")).cause).toMatch(/^Docker does not answer at .*none.sock\. Start it/);
  expect(fresh.model.requests).toEqual([]);

  writeFileSync(join(fresh.home, "config.toml"), 'sandbox = "docker"');
  expect((await fresh.cli("doctor")).stdout).toContain("Start it, or set DOCKER_HOST");
  const remote = await fresh.cli("doctor", { env: { DOCKER_HOST: "tcp://127.0.0.1:1" } });
  expect(remote.stdout).toContain("DOCKER_HOST does not name a socket on this machine");
});

describe.skipIf(NO_DOCKER)("in a real engine (needs root and OUTLAST_TEST_DOCKER)", () => {
  let engine: Awaited<ReturnType<typeof startEngine>>;
  beforeAll(async () => {
    engine = await startEngine();
  });
  afterAll(() => engine?.stop());
  // A run halts a moment before its commands are ended.
  afterEach(() => vi.waitFor(async () => expect(await engine.containers()).toEqual([]), 20_000));

  async function outputs(stack, calls) {
    stack.env.DOCKER_HOST = engine.host;
    const { run, results } = await stack.calls([calls], DOCKER);
    expect(run).toMatchObject({ status: "completed" });
    return results.map(({ text }) => text);
  }

  /** Starts a command that runs until the test makes the file `go`, and for a minute at most. */
  async function hold(stack) {
    stack.env.DOCKER_HOST = engine.host;
    const command = "echo once >> began; for i in {1..600}; do [ -e go ] && break; sleep .1; done; echo ended";
    const model = stack.script([{ calls: [sh(command)] }, { text: "Done." }]);
    const { id } = await stack.outlast.runs.start("Do it.", { model, approve: "auto", ...DOCKER });
    await expect.poll(() => existsSync(stack.path("began"))).toBe(true);
    return id;
  }

  function killRunner(stack) {
    const lines = execFileSync("ps", ["-eww", "-o", "pid,args"], { encoding: "utf8" }).split("\n");
    const runners = lines.filter((line) => line.includes(`runner-main.js ${stack.home}/`));
    expect(runners).toHaveLength(1);
    process.kill(Number.parseInt(runners[0], 10), "SIGKILL");
  }

  test("commands in a run's worktree move its own branches, and none of the user's refs", async ({ stack }) => {
    stack.env.DOCKER_HOST = engine.host;
    await checkWorktreeRefs(stack, DOCKER);
  });

  test("a missing image is named, with the command that builds it", async ({ stack }) => {
    Object.assign(stack.env, { DOCKER_HOST: engine.host, OUTLAST_SANDBOX_IMAGE: "mine:1" });
    const { run } = await stack.calls([sh("true")], DOCKER);
    expect(run).toMatchObject({ status: "paused", steps: 0 });
    const [, dockerfile] = /^Docker has no image named mine:1\. Build it with `docker build .* < (.+?)`/.exec(
      run.cause,
    );
    expect(readFileSync(dockerfile, "utf8")).toContain("FROM python");
  });

  test("Python has no network, root, capabilities or files of the user's, and keeps nothing", async ({ stack }) => {
    stack.env.PRIVATE = "mine";
    const [facts, root, again] = await outputs(stack, [
      py(`import os
open("note", "w").write("é")
print(os.getuid(), os.listdir("/sys/class/net"), os.path.exists("${stack.dir}"), os.getenv("PRIVATE"), os.listdir())
print(open("/proc/self/status").read())`),
      py(`open("/usr/bin/x", "w")`),
      py("import os; print(os.listdir())"),
    ]);
    expect(facts).toMatch(/^65534 \['lo'\] False None \['note'\]/);
    expect(facts).toMatch(/CapBnd:\s0+\n[\s\S]*NoNewPrivs:\s1/);
    expect(root).toContain("Read-only file system");
    expect(again).toBe("[]");
  });

  test("Python's caps hold, and its timeout kills it", async ({ stack }) => {
    const [memory, processes, cpu, late] = await outputs(stack, [
      py(`a = b"x" * (300 << 20); print("300 fit"); b = b"y" * (300 << 20); print("600 fit")`),
      py(`import os
for n in range(300):
    try: os.posix_spawn("/usr/bin/true", ["true"], {})
    except BlockingIOError: break
print(n)`),
      py(`import os
for name in "cpu.max", "cpu/cpu.cfs_quota_us":
    if os.path.exists("/sys/fs/cgroup/" + name): print(open("/sys/fs/cgroup/" + name).read().split()[0])`),
      py("import time; print('began'); time.sleep(60)", 2),
    ]);
    expect(memory).toBe("ERROR: Exit status 137.\n300 fit");
    expect(processes).toMatch(/^25[0-5]$/);
    expect(cpu).toBe("100000");
    expect(late).toBe("ERROR: Killed at its timeout of 2 seconds.\nbegan");
  });

  test("a fleet's Python runs in a container", async ({ stack }) => {
    stack.env.DOCKER_HOST = engine.host;
    stack.model.script([call("run_python", { code: "import os; print('uid', os.getuid())" }), answer("42")]);
    const { id } = await stack.outlast.fleets.start("What?", { strategy: "single", fleet: "local/m", ...DOCKER });
    expect((await stack.outlast.runs.wait(id)).answer).toBe("42");
    expect(stack.model.requests.at(-1).last).toContain("uid 65534");
  });

  test("commands write in the roots and commit, but reach no hook, secret or other file", async ({ stack }) => {
    stack.writeFile("../../user/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
    stack.writeFile("../beside", "outside");
    stack.writeFile(".env", "TOKEN=hunter2");
    stack.writeFile("tools/hooks/README", "Hooks");
    const git = (...args) => execFileSync("git", args, { cwd: stack.dir, env: stack.env, encoding: "utf8" });
    git("init", "-q");
    git("config", "core.hooksPath", "tools/hooks");
    const [made, , guarded] = await outputs(stack, [
      sh("echo a > a.txt; echo one; echo two > /dev/stderr; ls /sys/class/net; git add --all; sleep 60 & exit 3"),
      tool("git_commit", { message: "Add a" }),
      sh(`cat .env ../beside; touch tools/hooks/pre-commit .git/hooks/x /usr/x; echo >> .git/config
          mv tools moved; mv .git moved; echo x > .git/config.worktree`),
    ]);
    expect(made).toBe("ERROR: Exit status 3.\none\ntwo\nlo");
    expect(git("log", "--format=%an %s", "--name-only")).toBe("Ada Add a\n\na.txt\ntools/hooks/README\n");
    expect(guarded).not.toMatch(/hunter2|outside/);
    expect(guarded.match(/Read-only file system/g)).toHaveLength(4);
    expect(guarded.match(/resource busy/g)).toHaveLength(2);
    expect(readdirSync(stack.path(".git"))).not.toContain("config.worktree");
  });

  test("git waits for no editor, and a refused connection is explained", async ({ stack }) => {
    stack.env.EDITOR = "vim";
    const listen =
      "import _socket, time; s = _socket.socket(); s.bind(('127.0.0.1', 4000)); s.listen(); open('up', 'w'); time.sleep(60)";
    const [continued, , refused] = await outputs(stack, [
      sh(`export GIT_{AUTHOR,COMMITTER}_{NAME,EMAIL}=a; git init -qb main; echo 0 > a; git add a; git commit -qm Zero
          git branch side; echo 1 > a; git commit -qam One; git checkout -q side; echo 2 > a; git commit -qam Two
          git rebase main; echo 3 > a; git add a; git -c core.editor=false rebase --continue`),
      tool("run_shell_bg", { command: `python3 -c "${listen}"` }),
      sh("for i in {1..300}; do [ -e up ] && break; sleep .1; done; [ -e up ] && : < /dev/tcp/127.0.0.1/4000"),
    ]);
    expect(continued).toContain("Successfully rebased");
    expect(refused).toContain("start it in the same command");
  });

  test("a background command's container ends with its turn", async ({ stack }) => {
    const [, seen] = await outputs(stack, [
      tool("run_shell_bg", { command: "touch up; sleep 60" }),
      sh("for i in {1..300}; do [ -e up ] && break; sleep .1; done; ls"),
    ]);
    expect(seen).toBe("up");
  });

  test("a container outlives the worker, and runs its command once", async ({ stack }) => {
    const id = await hold(stack);
    await stack.kill("worker");
    stack.writeFile("go", "");
    await stack.outlast.runs.wait(id);
    expect(await stack.events(id, "result")).toMatchObject([{ text: "ended" }]);
    expect(stack.readFile("began")).toBe("once\n");
  });

  test("a container goes with its runner, with no worker to remove it", async ({ stack }) => {
    const id = await hold(stack);
    const worker = await stack.kill("worker", "SIGSTOP");
    try {
      expect(await engine.containers()).toHaveLength(1);
      killRunner(stack);
      await expect.poll(engine.containers, { timeout: 20_000 }).toEqual([]);
    } finally {
      process.kill(worker, "SIGKILL");
    }
    await stack.outlast.runs.wait(id);
    expect(await stack.events(id, "result")).toMatchObject([{ details: { summary: "outcome unknown" } }]);
  });

  test("a container that a dead runner made and never started is removed when the run ends", async ({ stack }) => {
    const id = await hold(stack);
    const [{ Id, Names }] = await engine.containers();
    await engine.docker.getContainer(Id).rename({ name: "aside" });
    await engine.docker.createContainer({ name: Names[0], Image: "outlast-sandbox", Cmd: ["true"] });
    killRunner(stack);
    await stack.outlast.runs.wait(id);
    await expect.poll(engine.containers, { timeout: 20_000 }).toEqual([]);
  });
});
