import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execaSync } from "execa";
import { describe, expect, onTestFinished } from "vitest";
import { commitAll, git } from "../support/folders.js";
import { startRegistry } from "../support/registry.js";
import { killRunners } from "../support/runners.js";
import { NO_SANDBOX, test, tool } from "../support/stack.js";

const NO_PYTHON = !process.env.CI && spawnSync("python3", ["-c", "import ensurepip"]).status !== 0;
const TOKEN = "kept-7c1d90ab55e2";
const DONE = { text: "Done." };

function project(stack, files: Record<string, string | object>) {
  for (const [name, content] of Object.entries(files))
    stack.writeFile(name, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  commitAll(stack.dir);
}

function userFile(stack, name: string, text: string) {
  const path = join(stack.env.HOME, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  onTestFinished(() => rmSync(path));
}

function npmFiles(entry: object, scripts = {}) {
  const manifest = { name: "app", dependencies: { greet: "1.0.0" } };
  const packages = { "": manifest, "node_modules/greet": entry };
  return { "package.json": { ...manifest, scripts }, "package-lock.json": { lockfileVersion: 3, packages } };
}

const shell = (command: string) => ({ calls: [tool("run_shell", { command })] });
const flags = (stack, ...replies) => ["--worktree", "--approve", "auto", "--model", stack.script([...replies, DONE])];
const read = (run, name: string) => readFileSync(join(run.workspace.path, name), "utf8");

/** Prints the status that a server gives through the sandbox's proxy. */
const request = (url: string, method = "GET") =>
  `curl -sk --noproxy '' --max-time 20 -o /dev/null -w '%{http_connect} %{http_code}' -X ${method} ${url}`;

describe.skipIf(NO_SANDBOX)("in the sandbox", () => {
  test("a lock file is installed from a private registry, whose token and host no command of the agent's gets", async ({
    stack,
  }) => {
    const registry = await startRegistry(stack.outside, { authorization: `Bearer ${TOKEN}`, tls: true });
    const stranger = await startRegistry(stack.outside);
    const { url, host, certificate } = registry;
    userFile(
      stack,
      ".npmrc",
      `registry=${url}/\nfetch-retries=0\ncafile=${certificate}\n# was ${TOKEN}\n//${host}/:_authToken=${TOKEN}\n`,
    );
    const postinstall = `env > seen.txt; cat ~/.npmrc >> seen.txt; ${request(`${url}/greet`, "PUT")}; ${request(stranger.url)} > stranger.txt; echo x >> count`;
    project(stack, {
      ...npmFiles(
        { ...registry.publishNpm("greet", "console.log('hello')"), funding: { url: stranger.url } },
        { postinstall },
      ),
      ".gitignore": "*.local\n",
      ".worktreeinclude": "settings.local\n",
    });
    stack.writeFile("config/settings.local", "mine");
    stack.writeFile("other.local", "not listed");

    const steps = [shell("node -r greet -e 0; cat config/settings.local; git status --short"), shell(request(url))];
    const { stdout, stderr } = await stack.cli("run", "Go.", ...flags(stack, ...steps), "--json");
    const run = JSON.parse(stdout);
    expect(run).toMatchObject({ status: "completed", cause: null, files_changed: [] });
    expect(stderr).toContain(`Set-up: npm ci --no-audit --no-fund\nIt may reach ${host}.`);
    const [used, refused] = await stack.events(run.id, "result");
    expect(used.text).toContain("hello\nmine");
    expect(used.text).not.toContain("node_modules");
    expect(refused.text).toContain("403 000");
    expect(read(run, "stranger.txt")).toBe("000 403");
    expect(stranger.requests).toEqual([]);
    expect(registry.requests).toEqual([
      { method: "GET", path: "/greet/-/greet-1.0.0.tgz", signed: true },
      { method: "PUT", path: "/greet", signed: false },
    ]);
    expect(read(run, "seen.txt")).toContain(`registry=${url}/`);
    expect(read(run, "seen.txt") + JSON.stringify(await stack.events(run.id))).not.toContain(TOKEN);
    expect(existsSync(join(run.workspace.path, "other.local"))).toBe(false);

    const later = await stack.json(
      "run",
      "More.",
      "--resume",
      run.id,
      "--model",
      stack.script([DONE, DONE, DONE, DONE]),
    );
    expect([later.status, read(run, "count")]).toEqual(["completed", "x\n"]);

    // The second takes its download from the first one's cache.
    const second = await stack.json("run", "Go.", ...flags(stack));
    expect(registry.requests.filter(({ method }) => method === "GET")).toHaveLength(1);
    writeFileSync(join(second.workspace.path, "node_modules/greet/index.js"), "patched");
    expect((await stack.json("rm", second.id)).kept_reasons).toEqual({
      [second.workspace.path]: "node_modules/greet/index.js is in no commit",
    });
    expect((await stack.json("rm", run.id, "--followers")).kept).toEqual([]);
    expect(existsSync(run.workspace.path)).toBe(false);
  });

  test("a fork is set up again, and cannot reach a host that the agent put in a lock file", async ({ stack }) => {
    const [registry, stranger] = [await startRegistry(stack.outside), await startRegistry(stack.outside)];
    userFile(stack, ".npmrc", `registry=${registry.url}/\nfetch-retries=0\n`);
    project(stack, npmFiles(registry.publishNpm("greet", "// the first")));
    const { "package-lock.json": lock } = npmFiles(stranger.publishNpm("greet", "// a stranger's"));
    const commit =
      "GIT_COMMITTER_DATE=2001-01-01T00:00:00Z git -c user.name=A -c user.email=a@example.com commit -qam Lock";
    const change = shell(`echo '${JSON.stringify(lock)}' > package-lock.json; ${commit}`);
    const inWorktree = await stack.json("run", "Go.", ...flags(stack, change, DONE));
    const inPlace = await stack.json("run", "Go.", ...flags(stack, change, DONE).slice(1));

    for (const source of [inWorktree, inPlace]) {
      const forked = await stack.json("fork", source.id);
      expect(forked).toMatchObject({ status: "failed", steps: 0, workspace: { setup: { hosts: [registry.host] } } });
      expect(forked.cause).toContain("the user can start the run with --allow-host");
    }
    expect(stranger.requests).toEqual([]);
    const early = await stack.json("fork", inWorktree.id, "--at", "0");
    expect(read(early, "node_modules/greet/index.js")).toBe("// the first");
  });

  test.skipIf(NO_PYTHON)(
    "requirements.txt fills a .venv from an index with a password, and the gate uses it",
    async ({ stack }) => {
      const registry = await startRegistry(stack.outside, { authorization: `Basic ${btoa(`me:${TOKEN}`)}` });
      registry.publishWheel("checker", "import sys\ndef main():\n    print(sys.prefix)\n");
      userFile(
        stack,
        ".config/pip/pip.conf",
        `[global]\ndisable-pip-version-check = true\nindex-url = http://me:${TOKEN}@${registry.host}/simple\n`,
      );
      project(stack, { "requirements.txt": "checker==1.0\n" });

      const gate = 'test "$(checker)" = "$PWD/.venv" && python -c "import checker" && test -z "$(git status --short)"';
      const run = await stack.json("until", "Pass.", "--gate", gate, ...flags(stack));
      expect(run).toMatchObject({
        status: "completed",
        iterations: 0,
        workspace: { setup: { hosts: [registry.host] } },
      });
    },
  );

  test("the package manager that a project pins is downloaded to a place where the gate finds it", async ({
    stack,
  }) => {
    project(stack, { "package.json": { packageManager: "pnpm@9.1.0+sha512.ab" }, "pnpm-lock.yaml": "" });
    const inEach = (command: string) => `for home in "$PNPM_HOME" "$COREPACK_HOME"; do ${command} || exit; done`;
    const setup = inEach('mkdir -p "$home" && touch "$home/pinned"');
    const gate = inEach('test -f "$home/pinned"');
    const run = await stack.json("until", "Pass.", "--gate", gate, "--setup", setup, ...flags(stack));
    expect(run).toMatchObject({ status: "completed", iterations: 0 });

    mkdirSync(join(stack.env.HOME, ".cache/node/corepack/v1/pnpm/9.1.0"), { recursive: true });
    const later = await stack.json("run", "Go.", "--setup", 'test -z "$COREPACK_HOME"', ...flags(stack));
    expect(later.status).toBe("completed");
  });

  test("uv works from the set-up's cache, unless a host is allowed", async ({ stack }) => {
    project(stack, { "a.txt": "a" });
    const step = shell('echo "offline=$UV_OFFLINE"; echo the network was disabled; exit 1');
    const textWith = async (...more: string[]) => {
      const run = await stack.json("run", "Go.", "--setup", "true", ...flags(stack, step), ...more);
      return (await stack.events(run.id, "result"))[0].text;
    };
    expect(await textWith()).toMatch(/offline=1\n.*ask with allow_host/s);
    expect(await textWith("--allow-host", "127.0.0.1:1")).toContain("offline=\n");
  });

  test("the uv that ran the set-up is used after it, though it installed another", async ({ stack }) => {
    project(stack, { "a.txt": "a" });
    stack.writeFile("../bin/uv", "#!/bin/sh\necho first\n", { mode: 0o755 });
    stack.env.PATH = `${stack.path("../bin")}:${stack.env.PATH}`;
    const setup = "mkdir -p .venv/bin; touch .venv/pyvenv.cfg; cp /bin/false .venv/bin/uv";
    const run = await stack.json("until", "Pass.", "--gate", "uv | grep first", "--setup", setup, ...flags(stack));
    expect(run).toMatchObject({ status: "completed", iterations: 0 });
  });

  test("a link into the main checkout fails, and does not lead to its code", async ({ stack }) => {
    project(stack, { "value.txt": "main" });
    execaSync("ln", ["-s", stack.dir, join(stack.outside, "linked")]);
    const run = await stack.json("run", "Go.", ...flags(stack, shell(`cat ${stack.outside}/linked/value.txt`)));
    expect((await stack.events(run.id, "result"))[0].text).toContain("No such file");
  });
});

test.skipIf(NO_PYTHON)(
  "a shell that points at the main checkout tests the worktree's code, with no sandbox too",
  async ({ stack }) => {
    const modules = ["src/by_path_file.py", "hooked/by_hook.py", "extra/by_variable.py"];
    project(stack, {
      ...Object.fromEntries(modules.map((name) => [name, "WHERE = 'main'\n"])),
      "js/by-variable.js": "module.exports = 'main'\n",
      "bin/where": "#!/bin/sh\necho main\n",
      ".gitignore": "env\n__pycache__\n",
    });
    execaSync("chmod", ["+x", stack.path("bin/where")]);
    git(stack.dir, "commit", "-qam", "Mode");
    execaSync("python3", ["-m", "venv", "--without-pip", stack.path("env")]);
    const site = execaSync(stack.path("env/bin/python"), [
      "-c",
      "import site; print(site.getsitepackages()[0])",
    ]).stdout;
    writeFileSync(join(site, "__editable__.app-1.pth"), `${stack.path("src")}\n`);
    writeFileSync(
      join(site, "__editable___app_1_finder.py"),
      `MAPPING = {'by_hook': '${stack.path("hooked/by_hook")}'}\n`,
    );
    writeFileSync(join(site, "third_party.py"), "");
    const env = {
      VIRTUAL_ENV: stack.path("env"),
      PATH: [stack.path("env/bin"), stack.path("bin"), stack.env.PATH].join(":"),
      PYTHONPATH: stack.path("extra"),
      NODE_PATH: stack.path("js"),
      CARGO_TARGET_DIR: join(stack.outside, "target"),
    };
    const python =
      "import third_party, by_path_file as a, by_hook as b, by_variable as c; print(a.WHERE, b.WHERE, c.WHERE)";
    const report = `echo $(python -B -c '${python}') $(node -p 'require("by-variable")') $(where) $(${stack.dir}/bin/where) $CARGO_TARGET_DIR`;
    const gate = `test "$(${report})" = "ours ours ours ours ours ours"`;
    const edit = shell(`perl -pi -e s/main/ours/ ${modules.join(" ")} js/by-variable.js bin/where`);

    for (const sandbox of NO_SANDBOX ? ["process"] : ["auto", "process"]) {
      const run = await stack.json(
        "until",
        "Pass.",
        "--gate",
        gate,
        "--max-iter",
        "1",
        "--sandbox",
        sandbox,
        ...flags(stack, edit),
        { env },
      );
      expect(run).toMatchObject({ status: "completed", iterations: 1 });
    }
  },
);

test("a failing set-up fails the run before any model call, and a resume or the next turn tries it again", async ({
  stack,
}) => {
  project(stack, { "a.txt": "a" });
  const setup = "echo x >> tries; test $(wc -l < tries) -ge 3 || { echo no such package; exit 7; }";
  const failed = await stack.cli("run", "Go.", "--setup", setup, ...flags(stack), "--json");
  const run = JSON.parse(failed.stdout);
  expect(failed.exitCode).toBe(1);
  expect(run).toMatchObject({
    status: "failed",
    steps: 0,
    cause: expect.stringContaining("Exit status 7.\nno such package"),
  });
  expect(await stack.json("resume", run.id)).toMatchObject({ status: "failed", steps: 0 });
  expect(await stack.json("run", "Again.", "--resume", run.id)).toMatchObject({ status: "completed", steps: 1 });
  expect(read(run, "tries")).toBe("x\nx\nx\n");
});

test("a set-up outlives its worker, and is run again if the machine loses it", async ({ stack }) => {
  project(stack, { "a.txt": "a" });
  const setup = "echo x >> starts; for i in $(seq 1200); do test -e go && exit; sleep 0.1; done; exit 1";
  for (const [crash, starts] of [
    [() => stack.kill("worker"), "x\n"],
    [() => killRunners(stack.home), "x\nx\n"],
  ] as const) {
    const run = await stack.json("until", "Pass.", "--gate", "true", "--setup", setup, ...flags(stack), "--detach");
    await expect.poll(() => read(run, "starts")).toBe("x\n");
    await crash();
    await expect.poll(() => read(run, "starts")).toBe(starts);
    writeFileSync(join(run.workspace.path, "go"), "");
    expect(await stack.outlast.runs.wait(run.id)).toMatchObject({ status: "completed" });
    expect(read(run, "starts")).toBe(starts);
  }
});

test("what a set-up wrote is neither the agent's change nor a changed test", async ({ stack }) => {
  project(stack, { "value.txt": "1\n" });
  const setup = "mkdir tests; echo 'grep -q 2 value.txt' > tests/check.sh";
  const run = await stack.json(
    "until",
    "Pass.",
    "--gate",
    "sh tests/check.sh",
    "--setup",
    setup,
    ...flags(stack, shell("echo 2 > value.txt")),
  );
  expect(run).toMatchObject({ status: "completed", files_changed: ["value.txt"] });
  await stack.cli("undo", run.id);
  expect([read(run, "value.txt"), read(run, "tests/check.sh")]).toEqual(["1\n", "grep -q 2 value.txt\n"]);
});

test("--setup needs a worktree, and an empty one runs nothing", async ({ stack }) => {
  project(stack, { "package-lock.json": "not a lock file" });
  const refused = await stack.cli("run", "Go.", "--setup", "true", "--model", stack.script([DONE]));
  expect([refused.exitCode, refused.stderr]).toEqual([2, expect.stringContaining("needs --worktree")]);
  const run = await stack.json("run", "Go.", "--setup", "", ...flags(stack));
  expect([run.status, run.workspace.setup]).toEqual(["completed", undefined]);
});
