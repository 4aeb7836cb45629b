// What a run's commands share, and what stays closed although they do.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { describe, expect, onTestFinished } from "vitest";
import { Command, endCommands } from "../../dist/activities/sandbox/commands.js";
import { OUTCOME_UNKNOWN } from "../../dist/lib/engine/prompts.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { onPath } from "../../dist/lib/system/programs.js";
import { call, say } from "../support/model-server.js";
import { runnersOf } from "../support/runners.js";
import { NO_SANDBOX, test } from "../support/stack.js";

const sh = (command) => call("run_shell", { command });
const lacks = (program) => !process.env.CI && !onPath(program, process.env);

const SERVER = `for (const address of process.argv.slice(2))
  require("node:net").createServer((socket) => socket.end("served")).listen(Number(address) || address);`;
/** Prints what each address answers. With PATIENT set, it waits for a server that is still starting. */
const CLIENT = `const ask = (address, tries) => new Promise((resolve) =>
    require("node:net").connect(Number(address) || address).on("data", resolve)
      .on("error", () => tries ? setTimeout(() => resolve(ask(address, tries - 1)), 100) : resolve("closed")));
  Promise.all(process.argv.slice(2).map((address) => ask(address, process.env.PATIENT ? 300 : 0)))
    .then((answers) => console.log(answers.join(" ")));`;

/** Each step is a reply, or a function that acts between two commands and then gives one. Gives the results' texts. */
async function steps(stack, replies, options = {}) {
  stack.writeFile("server.cjs", SERVER);
  stack.writeFile("client.cjs", CLIENT);
  stack.model.script([...replies, say("Done.")]);
  const { id } = await stack.outlast.runs.start("Go.", {
    model: "local/m",
    approve: "auto",
    sandbox: "os",
    ...options,
  });
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ status: "completed" });
  // So that the next test finds only its own.
  await expect.poll(() => runnersOf(stack.home)).toEqual([]);
  return (await stack.events(id, "result")).map(({ text }) => text);
}

async function listen(address) {
  const server = createServer((socket) => socket.end("the machine's"));
  await once(server.listen(address), "listening");
  onTestFinished(() => void server.close());
  return server.address();
}

function folderIn(parent) {
  const folder = execFileSync("mktemp", ["-d", `${parent}/outlast-test-XXXXXX`], { encoding: "utf8" }).trim();
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

function commit(stack, folder) {
  const git = (...args) => execFileSync("git", args, { cwd: stack.path(folder), env: stack.env, stdio: "pipe" });
  git("init");
  git("add", ".");
  git("-c", "user.name=Ada", "-c", "user.email=ada@example.com", "commit", "-m", "First");
  return git;
}

describe.skipIf(NO_SANDBOX)("with bubblewrap and socat", () => {
  test("a background server answers later commands, also after the worker's death", async ({ stack }) => {
    const ask = sh("PATIENT=1 node client.cjs 4000 /tmp/own.sock own.sock");
    const [, first, killed, second] = await steps(
      stack,
      [
        call("run_shell_bg", { command: "node server.cjs 4000 /tmp/own.sock own.sock" }),
        ask,
        sh(`touch began; for i in {1..1200}; do [ -e go ] && break; sleep .05; done; echo held`),
        ask,
      ].map((reply, index) => () => {
        if (index === 2)
          void expect
            .poll(() => existsSync(stack.path("began")))
            .toBe(true)
            .then(() => stack.kill("worker"))
            .then(() => stack.writeFile("go", ""));
        return reply;
      }),
    );
    expect([first, killed, second]).toEqual(["served served served", "held", "served served served"]);
  });

  test("the machine's sockets, loopback and /tmp stay closed, however a socket was bound", async ({ stack }) => {
    const [inTmp, elsewhere] = [folderIn("/tmp"), folderIn(stack.outside)];
    writeFileSync(join(inTmp, "file"), "");
    const sockets = [stack.path("in root"), stack.path("../beside"), join(inTmp, "s"), join(elsewhere, "s")];
    const others = [join(elsewhere, "sub/renamed"), join(elsewhere, "relative"), stack.path("contained")];
    const { port } = await listen({ host: "127.0.0.1", port: 0 });
    const [, asked, file, runner] = await steps(stack, [
      sh("true"),
      async () => {
        for (const path of sockets) await listen(path);
        // As ssh makes its control socket.
        mkdirSync(dirname(others[0]));
        await listen(`${others[0]}.new`);
        linkSync(`${others[0]}.new`, others[0]);
        rmSync(`${others[0]}.new`);
        const container = ["--dev-bind", "/", "/", "--bind", stack.dir, "/mnt", "--unshare-net", "--die-with-parent"];
        const server = [process.execPath, stack.path("server.cjs")];
        for (const [file, ...args] of [
          [...server, "relative"],
          ["bwrap", ...container, ...server, "/mnt/contained"],
        ]) {
          const child = execa(file, args, { cwd: elsewhere, reject: false });
          onTestFinished(() => void child.kill());
        }
        await expect.poll(() => others.every(existsSync)).toBe(true);
        const outside = await execa("node", [stack.path("client.cjs"), ...sockets, ...others]);
        expect(outside.stdout).not.toContain("closed");
        return sh(`node client.cjs ${port} ${[...sockets, ...others].map((path) => `'${path}'`).join(" ")}`);
      },
      sh(`ls ${inTmp}/file`),
      () => {
        const [record] = runnersOf(stack.home).map(({ folder }) => join(folder, "runner.json"));
        return sh(`cat ${record} 2>/dev/null; node client.cjs ${JSON.parse(readFileSync(record, "utf8")).socket}`);
      },
    ]);
    expect(asked).toBe(Array(8).fill("closed").join(" "));
    expect(file).toContain("No such file");
    expect(runner).toBe("closed");
  });

  test("a socket that is bound, or a file that is replaced, while a command runs is closed to it", async ({
    stack,
  }) => {
    stack.writeFile("a", "");
    const git = commit(stack, ".");
    stack.writeFile(".env", "TOKEN=old");
    const [again, late, ofService] = [stack.path("again"), stack.path("../late"), join(folderIn("/var/tmp"), "s")];
    const first = createServer().listen(again);
    const upTo = (condition) => `for i in {1..600}; do ${condition} && break; sleep .05; done`;
    const bind = async () => {
      await expect.poll(() => existsSync(stack.path("began"))).toBe(true);
      await once(first.close(), "close");
      for (const path of [again, late, ofService]) await listen(path);
      git("config", "user.name", "Ada");
      stack.writeFile("saved", "TOKEN=new");
      renameSync(stack.path("saved"), stack.path(".env"));
      stack.writeFile("go", "");
    };
    const covered = upTo(`[ -e go -a ! -S ${again} -a ! -S ${late} -a ! -f .env -a ! -w .git/config ]`);
    const files = "cat .env; echo >> .git/config; git config user.name";
    const [[result]] = await Promise.all([
      steps(stack, [
        sh(
          `touch began; ${covered}; ${files}; node client.cjs ${again} ${late} ${ofService}; ls -A ${dirname(ofService)} 2>&1`,
        ),
      ]),
      bind(),
    ]);
    expect(result).toMatch(/\.env: Permission denied\n.*config: Read-only file system\nAda\n/);
    expect(result).toMatch(/\nclosed closed closed\n.*No such file/);
  });

  test("a socket that vanishes as a command starts fails nothing, and a dead one can be replaced", async ({
    stack,
  }) => {
    const [inRoot, beside, dead] = ["sub/s", "../s", "dead"].map((name) => stack.path(name));
    mkdirSync(dirname(inRoot));
    const pause = `touch ${stack.path("../scanned")}; for i in $(seq 600); do [ -e ${beside} ] || break; sleep .05; done`;
    const vanishing = `#!/bin/sh\ncase "$*" in *vanish*) ${pause} ;; esac\nexec ${onPath("bwrap", stack.env)} "$@"\n`;
    stack.writeFile("../bin/bwrap", vanishing, { mode: 0o755 });
    stack.env.PATH = `${stack.outside}/bin:${stack.env.PATH}`;
    for (const path of [inRoot, beside]) await listen(path);
    const server = execa("node", ["-e", SERVER, "-", dead], { reject: false });
    onTestFinished(() => void server.kill());
    await expect.poll(() => existsSync(dead)).toBe(true);
    const vanished = expect
      .poll(() => existsSync(stack.path("../scanned")))
      .toBe(true)
      .then(() => [dirname(inRoot), beside].map((path) => rmSync(path, { recursive: true })));
    const results = await steps(stack, [
      sh("mv sub node_modules 2>&1; rm dead 2>&1; true"),
      sh("echo vanished"),
      async () => {
        await vanished;
        server.kill("SIGKILL");
        await server;
        return sh("rm dead; ls");
      },
    ]);
    expect(results).toEqual([expect.stringMatching(/busy\n.*busy$/), "vanished", "client.cjs\nserver.cjs"]);
  });

  test("a project among the services' folders works, with what is beside it", async ({ stack }) => {
    const folder = folderIn("/var/tmp");
    mkdirSync(join(folder, "project"));
    writeFileSync(join(folder, "beside"), "beside");
    const roots = [join(folder, "project")];
    expect(await steps(stack, [sh("cp ../beside copy; cat copy")], { roots })).toEqual(["beside"]);
  });

  test("what appears between two commands is covered in the second, with no git run for nothing", async ({
    fresh: stack,
  }) => {
    stack.writeFile("deep/down/a", "");
    stack.writeFile(".env", "PLANTED\n");
    stack.writeFile("../../user/.gitconfig", "[include]\npath = more\n");
    stack.writeFile("../../user/.config/pip/pip.conf", "[global]\n");
    stack.writeFile("tools/hooks/pre-commit", "");
    const git = commit(stack, ".");
    const log = stack.path("../git.log");
    const logging = `#!/bin/sh\necho "$*" 2>/dev/null >> ${log}\nexec ${onPath("git", stack.env)} "$@"\n`;
    stack.writeFile("../bin/git", logging, { mode: 0o755 });
    stack.env.PATH = `${stack.outside}/bin:${stack.env.PATH}`;
    const asked = () => readFileSync(log, "utf8").match(/--git-path hooks|--show-origin/g).length;
    const counts = [];
    const counted = () => counts.push(asked()) && sh("cat ~/.config/pip/pip.conf");
    const results = await steps(stack, [
      sh("true"),
      counted,
      counted,
      counted,
      () => {
        counts.push(asked());
        stack.writeFile("deep/down/new.pem", "PLANTED\n");
        renameSync(stack.path("deep/down/a"), stack.path("deep/a.key"));
        stack.writeFile("../../user/more", "[user]\nname = Later\n");
        stack.writeFile("../../user/.config/pip/pip.conf", "password = PLANTED\n");
        return sh(
          "cat deep/down/new.pem deep/a.key ~/.config/pip/pip.conf 2>&1 | grep -c '^cat:'; git config user.name",
        );
      },
      () => {
        git("config", "core.hooksPath", "tools/hooks");
        git("rm", "--cached", ".env");
        return sh("cat .env; echo > tools/hooks/pre-commit");
      },
    ]);
    expect(counts.at(-1)).toBe(counts.at(-2));
    expect(results.slice(3, 5)).toEqual(["[global]", "3\nLater"]);
    expect(results[5]).toMatch(/\.env: Permission denied\n.*pre-commit: Read-only/);
  });

  test("a killed runner's commands end and are lost, and the next one repairs what they broke", async ({ stack }) => {
    stack.writeFile("a", "first");
    commit(stack, ".");
    const kill = async () => {
      await expect.poll(() => existsSync(stack.path("began"))).toBe(true);
      const [{ pid, folder }] = runnersOf(stack.home);
      const { socket } = JSON.parse(readFileSync(join(folder, "runner.json"), "utf8"));
      process.kill(pid, "SIGKILL");
      await expect.poll(() => existsSync(dirname(socket))).toBe(false);
    };
    const [[, lost, after]] = await Promise.all([
      steps(stack, [
        call("run_shell_bg", { command: "echo kept > /tmp/note; flock background sleep 60" }),
        sh(
          "until [ -e background ]; do sleep .05; done; flock held sh -c 'rm -rf .git 2>/dev/null; echo once >> began; sleep 60'",
        ),
        sh("flock -w 20 held flock -w 20 background cat began /tmp/note; git show HEAD:a"),
      ]),
      kill(),
    ]);
    expect([lost, after]).toEqual([`ERROR: ${OUTCOME_UNKNOWN}`, "once\nkept\nfirst"]);
  });

  test("doctor tries what could differ between systems, and names what does", async ({ stack }) => {
    expect((await stack.cli("doctor")).stdout).toContain("commands are confined");
    stack.writeFile("../bin/mktemp", "#!/bin/sh\necho /usr", { mode: 0o755 });
    stack.env.PATH = `${stack.outside}/bin:${stack.env.PATH}`;
    expect((await stack.cli("doctor")).stdout).toMatch(/as\s+it\s+should:\s+mktemp/);
  });

  test.skipIf(lacks("python3"))("Python's multiprocessing works", async ({ stack }) => {
    const code = "import multiprocessing as m; print(m.Manager().list([1]), m.Pool(2).map(abs, [-2]))";
    stack.env.PATH = `/usr/bin:${stack.env.PATH}`;
    expect(await steps(stack, [sh(`python3 -c '${code}'`)])).toEqual(["[1] [2]"]);
  });

  test.skipIf(lacks("go"))(
    "Go builds from a file:// proxy, and from what the user has downloaded",
    async ({ stack }) => {
      for (const name of ["old", "new"]) {
        const [module, at] = [`example.com/${name}`, `../${name}-proxy/example.com/${name}/@v`];
        stack.writeFile(`../${name}/go.mod`, `module ${module}\n`);
        stack.writeFile(`../${name}/a.go`, `package dep\nconst Name = "${name}"\n`);
        stack.writeFile(`${at}/v1.0.0.mod`, `module ${module}\n`);
        stack.writeFile(`${at}/v1.0.0.info`, '{"Version":"v1.0.0"}');
        commit(stack, `../${name}`)(
          "archive",
          `--prefix=${module}@v1.0.0/`,
          "-o",
          stack.path(`${at}/v1.0.0.zip`),
          "HEAD",
        );
      }
      stack.writeFile("go.mod", "module app\ngo 1.18\nrequire (\nexample.com/old v1.0.0\nexample.com/new v1.0.0\n)\n");
      stack.writeFile(
        "main.go",
        'package main\nimport (a "example.com/old"; b "example.com/new")\nfunc main() { println(a.Name, b.Name) }\n',
      );
      const proxy = (name) => `file://${stack.outside}/${name}-proxy`;
      Object.assign(stack.env, { GOSUMDB: "off", GOFLAGS: "-mod=mod -modcacherw", GOPROXY: proxy("new") });
      const env = { ...stack.env, GOPROXY: proxy("old") };
      await execa("go", ["mod", "download", "example.com/old@v1.0.0"], { cwd: stack.outside, env, extendEnv: false });
      rmSync(stack.path("../old-proxy"), { recursive: true });

      const [built, refused] = await steps(stack, [sh("go build -o app . && ./app"), sh("touch ~/go/pkg/mod/a")]);
      expect(built).toMatch(/old new$/);
      expect(refused).toContain("Read-only");
      expect(existsSync(join(stack.env.HOME, "go/pkg/mod/example.com/new@v1.0.0"))).toBe(false);
    },
  );

  test.skipIf(lacks("cargo"))("Cargo builds from file://, and from what the user has downloaded", async ({ stack }) => {
    const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n`;
    const needs = (name) => `${name} = { git = "file://${stack.outside}/${name}" }\n`;
    for (const name of ["old", "new"]) {
      stack.writeFile(`../${name}/Cargo.toml`, manifest(name));
      stack.writeFile(`../${name}/src/lib.rs`, `pub const NAME: &str = "${name}";`);
      commit(stack, `../${name}`);
    }
    stack.writeFile("src/main.rs", 'fn main() { println!("{} {} {}", old::NAME, new::NAME, env!("SET")); }');
    stack.writeFile("Cargo.toml", manifest("app") + needs("old"));
    stack.writeFile("../../user/.cargo/config.toml", '[env]\nSET = "set"\n');
    stack.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(process.env.HOME, ".rustup");
    await execa("cargo", ["fetch"], { cwd: stack.dir, env: stack.env, extendEnv: false });
    rmSync(stack.path("../old"), { recursive: true });
    stack.writeFile("Cargo.toml", manifest("app") + needs("old") + needs("new"));

    const [built, theirs] = await steps(stack, [sh("cargo run -q"), sh("ls ~/.cargo/git/db; touch ~/.cargo/git/a")]);
    expect(built).toBe("old new set");
    expect(theirs).toMatch(/\nold-\w+\ntouch: .*Read-only/);
  });
});

test("one runner serves a run's commands, takes no job without its token, and ends when idle", async ({ stack }) => {
  const home = locateHome(stack.env);
  const job = (more) => ({ argv: ["sh", "-c", "echo $PPID"], cwd: stack.dir, env: stack.env, ...more });
  const begin = async (more) => {
    const command = Command.reserve(home, "idle");
    await command.start(job({ idleMs: 0, ...more }));
    return command;
  };
  const [held, ...others] = await Promise.all([begin({ argv: ["sleep", "60"] }), begin(), begin()]);
  await Promise.all(others.map((command) => command.wait()));
  const [{ pid, folder }] = runnersOf(stack.home).filter(({ folder }) => folder.endsWith("idle"));
  expect(others.map((command) => Number(command.output()))).toEqual([pid, pid]);

  const unasked = Command.reserve(home, "idle");
  const { socket } = JSON.parse(readFileSync(join(folder, "runner.json"), "utf8"));
  const connection = connect(socket).resume();
  connection.write(`${JSON.stringify({ name: unasked.key, job: job() })}\n`);
  await once(connection, "close");
  expect(unasked.isStartable).toBe(true);

  await held.stop();
  await expect.poll(() => runnersOf(stack.home).map((runner) => runner.pid)).not.toContain(pid);
  expect(await (await begin()).wait()).toMatchObject({ how: "exited", code: 0 });
  await endCommands(home, "idle");
});
