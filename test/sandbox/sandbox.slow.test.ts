import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, join } from "node:path";
import { execa } from "execa";
import { describe, expect } from "vitest";
import { Command, endCommands } from "../../dist/activities/sandbox/commands.js";
import { resultOf } from "../../dist/activities/tools/shell/run-shell.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { onPath } from "../../dist/lib/system/programs.js";
import { NO_SANDBOX, test, tool } from "../support/stack.js";
import { checkWorktreeRefs } from "../support/worktree-refs.js";

const OS = { sandbox: "os" };
const DENIED = /Read-only file system|Permission denied|resource busy/;
const sh = (command) => tool("run_shell", { command });

async function outputs(stack, commands, options = {}) {
  const { run, results } = await stack.calls([commands.map(sh)], { ...OS, ...options });
  expect(run).toMatchObject({ status: "completed" });
  return results.map(({ text }) => text);
}

function git(stack, ...args) {
  return execFileSync("git", args, { cwd: stack.dir, env: stack.env, encoding: "utf8", stdio: "pipe" }).trim();
}

function repository(stack) {
  stack.writeFile("../../user/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
  stack.writeFile("../../user/.npmrc", "fund=false\n");
  stack.writeFile("package.json", JSON.stringify({ scripts: { test: "node --test" } }));
  stack.writeFile("a.test.js", `require("node:fs").mkdtempSync(require("node:os").tmpdir() + "/a");`);
  git(stack, "init");
  git(stack, "add", ".");
  git(stack, "commit", "-m", "First");
}

/** Runs until the test makes the file `go`, and for a minute at most. */
async function hold(stack, then, options = {}) {
  const command = `echo once >> began; for i in {1..1200}; do [ -e go ] && break; sleep .05; done; ${then}`;
  const model = stack.script([{ calls: [sh(command)] }, { text: "Done." }]);
  const { id } = await stack.outlast.runs.start("Do it.", { model, approve: "auto", ...OS, ...options });
  await expect.poll(() => existsSync(stack.path("began"))).toBe(true);
  return id;
}

async function serve(onTestFinished, address = { host: "127.0.0.1", port: 0 }) {
  const requests = [];
  const server = createServer((request, response) => response.end(`served ${requests.push(request.url)}`));
  await once(server.listen(address), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, port: server.address().port };
}

describe.skipIf(NO_SANDBOX)("with bubblewrap and socat", () => {
  test("a command writes only in the roots, its run's $TMPDIR and the sandbox's caches", async ({ stack }) => {
    stack.writeFile("../second's (v2)/a", "");
    const closed = ["~", "..", stack.home].map((folder) => `touch ${folder}/new`);
    const [open, again, inHome, ...refused] = await outputs(
      stack,
      [
        `touch /tmp/${basename(stack.outside)} new "../second's (v2)/new" $TMPDIR/new && mkdir -p $npm_config_cache && npm config get cache`,
        "ls $TMPDIR",
        ...closed,
      ],
      { roots: [".", "../second's (v2)"], sandbox: "auto" },
    );
    expect(open).toBe(join(stack.home, "cache/sandbox/npm_config_cache"));
    expect(again).toContain("new");
    expect(refused).toEqual(refused.map(() => expect.stringMatching(DENIED)));
    expect(inHome).toContain("discarded its files in ~/new.");
    expect(existsSync(join(stack.env.HOME, "new"))).toBe(false);
    expect(readdirSync(stack.dir)).toEqual(["new"]);
    expect(existsSync(`/tmp/${basename(stack.outside)}`)).toBe(false);
    expect(await outputs(stack, ["ls $TMPDIR"])).toEqual([expect.not.stringContaining("new")]);
  });

  test.for(["a checkout", "a linked worktree"])("npm test and git commit work in %s", async (kind, { stack }) => {
    repository(stack);
    const root = kind === "a checkout" ? "." : "../linked";
    if (root !== ".") git(stack, "worktree", "add", root);
    stack.writeFile(`${root}/.env`, "PLANTED=1\n");
    const config = stack.readFile(".git/config");
    const common = stack.path(".git");
    const [tested, status, committed, made, ...refused] = await outputs(
      stack,
      [
        "npm test",
        "git status --short",
        "git switch -qc work && echo b > b && git add --all && git commit -qm Second && git show --format= --name-only",
        `echo made > "$(git rev-parse --git-dir)/config.worktree"`,
        `touch ${common}/hooks/pre-commit`,
        `echo >> ${common}/config`,
        "git config user.name Eve",
        `mv ${common}/hooks ${common}/old`,
        "mv .git old",
      ],
      { roots: [root] },
    );
    expect(tested).toMatch(/pass 1/);
    expect([status, committed, made]).toEqual(["(no output)", "b", "(no output)"]);
    expect(refused).toEqual(refused.map(() => expect.stringMatching(DENIED)));
    expect(git(stack, "log", "--format=%s", "work")).toBe("Second\nFirst");
    expect(stack.readFile(".git/config")).toBe(config);
    expect(readdirSync(common, { recursive: true }).filter((name) => /config\.(worktree|lock)/.test(name))).toEqual([]);
    expect(readdirSync(stack.path(root)).sort()).toEqual([".env", ".git", "a.test.js", "b", "package.json"]);
  });

  test("git's controls and history outlast any command, also in a submodule with a slash in its name", async ({
    stack,
  }) => {
    repository(stack);
    writeFileSync(stack.path("large"), randomBytes(1_100_000));
    for (const line of ["add large", "commit -m Large", "gc", "clone . ../library"]) git(stack, ...line.split(" "));
    git(stack, "-c", "protocol.file.allow=always", "submodule", "add", stack.path("../library"), "vendor/library");
    const [packed, committed, inSubmodule, rewritten, moved, removed] = await outputs(stack, [
      "git -C vendor/library gc -q && echo packed",
      "touch vendor/a && git add vendor/a && git mv vendor/a a && cd vendor/library && echo b > b && git add b && git commit -qm Second && git log -1 --format=%s",
      "touch .git/modules/vendor/library/hooks/pre-commit",
      "echo >> vendor/library/.git",
      "mv vendor old",
      "rm -rf .git",
    ]);
    expect(removed).toMatch(/\.pack.*resource busy[\s\S]*The command broke .*library, so the sandbox put/);
    expect(await stack.json("undo", "last", "--dry-run")).toMatchObject({ lost: [] });
    expect(git(stack, "fsck", "--no-dangling")).toBe("");
    expect(git(stack, "log", "--format=%s")).toBe("Large\nFirst");
    expect(git(stack, "-C", "vendor/library", "log", "--format=%s")).toBe("Second\nLarge\nFirst");
    expect(packed).toMatch(/^packed/);
    expect(committed).toBe("Second");
    expect([inSubmodule, rewritten, moved]).toEqual(Array(3).fill(expect.stringMatching(DENIED)));

    rmSync(stack.path(".git/HEAD"));
    expect(await outputs(stack, ["touch .git/hooks/pre-commit"])).toEqual([expect.stringMatching(DENIED)]);
  });

  test("a clean-up that fails leaves the command's status and output, and the rest is cleaned", async ({ stack }) => {
    const home = locateHome(stack.env);
    const command = Command.reserve(home, "unclean");
    // No file system takes the first name, so removing it fails.
    const absent = ["x".repeat(300), "made"].map((name) => stack.path(name));
    const temp = { folder: mkdtempSync(stack.path("../temp-")), shown: [] };
    await command.start({
      argv: ["sh", "-c", "touch made; echo ran; exit 7"],
      cwd: stack.dir,
      env: { ...stack.env, TMPDIR: stack.dir },
      confinement: { writable: [stack.dir], hidden: [], readOnly: [], absent, hosts: [], temp },
    });
    const { text } = resultOf({ ...(await command.wait()), output: command.output() }, 1);
    await endCommands(home, "unclean");
    expect(text).toMatch(/^Exit status 7\.\nran\nThe command ran, but cleaning up after it failed: ENAMETOOLONG/);
    expect(readdirSync(stack.dir)).toEqual([]);
  });

  test("a folder whose mode keeps the search for secrets out is closed", async ({ stack }) => {
    stack.writeFile("app/.env", "PLANTED=1\n");
    stack.writeFile("app/plain", "visible\n");
    const read = "cat app/plain app/.env";
    const [before, after] = await outputs(stack, [`${read}; chmod 100 app`, `chmod 700 app; ${read}`]);
    chmodSync(stack.path("app"), 0o700);
    expect(before).toContain("visible");
    expect(after).not.toMatch(/PLANTED|visible/);
  });

  test("secrets and Outlast's state cannot be read, unless git holds them", async ({ stack }) => {
    stack.writeFile("fixture.key", "tracked\n");
    stack.writeFile("changed.key", "committed\n");
    repository(stack);
    const inHome = ["user/.ssh/config", "user/.netrc", "user/dotfiles/aws/credentials", "home/.env"];
    const secrets = [
      ".env",
      "app/[id]/.env.local",
      "TLS.PEM",
      ".envs/a.key",
      "😀 a.key",
      "1/2/3/4/5/6/7/deep.key",
      "../beside/.env",
      "linked",
    ];
    const planted = [...secrets, ...inHome.map((name) => `../../${name}`)];
    for (const name of planted) stack.writeFile(name, "PLANTED=1\n");
    symlinkSync("dotfiles/aws", join(stack.env.HOME, ".aws"));
    stack.writeFile(".env.example", "template\n");
    symlinkSync("linked", stack.path(".env.local"));
    stack.writeFile("changed.key", "PLANTED=1\n");
    await stack.outlast.service.start();
    const state = ["data", "state"].map((name) => join(stack.home, name));
    for (const folder of state) stack.writeFile(`../../home/${basename(folder)}/planted`, "PLANTED=1\n");

    const [read, open, added, , forged] = await outputs(stack, [
      `grep -l PLANTED ${[...planted, ...state.map((folder) => `${folder}/planted`)].map((name) => `'${name}'`).join(" ")} 2>/dev/null; echo > .env; rm -f .env; echo end`,
      "cat fixture.key .env.example changed.key",
      "git add --all && git diff --cached --name-only",
      `git update-index --add --cacheinfo "100644,$(echo forged | git hash-object -w --stdin),.env"`,
      "cat .env",
    ]);
    expect(read.split("\n").filter((line) => !DENIED.test(line))).toEqual(["end"]);
    expect(open).toBe("tracked\ntemplate\ncommitted");
    expect(added).toBe(".env.example");
    expect(forged).toBe("forged");
    expect(stack.readFile(".env")).toBe("PLANTED=1\n");
  });

  test("what the user makes outside the roots while a command runs is left alone", async ({ stack }) => {
    repository(stack);
    git(stack, "config", "core.hooksPath", join(stack.outside, "hooks"));
    const run = await hold(stack, "true");
    stack.writeFile("../hooks/pre-commit", "mine");
    stack.writeFile("go", "");
    await stack.reaches(run, "completed");
    expect(stack.readFile("../hooks/pre-commit")).toBe("mine");

    git(stack, "config", "core.hooksPath", "tools/hooks");
    await outputs(stack, ["ln -s .. tools"]);
    expect(stack.readFile("../hooks/pre-commit")).toBe("mine");
  });

  test("a folder named like a pattern is confined like any other", async ({ stack }) => {
    const root = "../[client] site*";
    stack.writeFile(`${root}/.env`, "PLANTED=1\n");
    git(stack, "init", root);
    const commands = ["touch new && echo made", "cat .env", "touch .git/hooks/pre-commit", "touch ../new"];
    const [made, ...refused] = await outputs(stack, commands, { roots: [root], sandbox: "auto" });
    expect(made).toBe("made");
    expect(refused).toEqual(Array(3).fill(expect.stringMatching(DENIED)));
  });

  test("in the home folder, a command sees its roots and toolchains, and no credential", async ({ fresh: stack }) => {
    const { HOME } = stack.env;
    const put = (name, text, mode = 0o644) => stack.writeFile(`../../user/${name}`, text, { mode });
    const closed = [
      ...[".bash_history", "code/other/.env", "code/other/notes", ".local/share/app/db", "code/tool/notes"],
      ...[".cargo/credentials", ".cargo/config.toml", ".nvm/versions/node/v1/etc/npmrc", "bin/.env", "dotfiles/git"],
    ];
    for (const name of closed) put(name, "token = PLANTED\n");
    put(
      "dotfiles/git",
      '[user]\nname = "Ada \\"A\\" L"\n[include]\npath = ~/dotfiles/more\n[github]\ntoken = PLANTED\n',
    );
    put("dotfiles/more", '[user]\nemail = ada@example.com\n[url "https://ada:PLANTED@example.com/"]\ninsteadOf = x:\n');
    symlinkSync("dotfiles/git", join(HOME, ".gitconfig"));
    for (const prefix of [".nvm/versions/node/v1", "code/tool", "opt/linked-1"]) {
      const name = basename(prefix);
      put(`${prefix}/bin/${name}`, '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/text"', 0o755);
      put(`${prefix}/lib/text`, `${name}\n`);
    }
    put("loose", "#!/bin/sh\necho loose", 0o755);
    put(".local/bin/.keep", "");
    symlinkSync("linked-1", join(HOME, "opt/current"));
    symlinkSync("../../opt/current/bin/linked-1", join(HOME, ".local/bin/linked"));
    put("code/app/package/a", "");
    put("code/app/top", "top\n");
    git(stack, "init", join(HOME, "code/app"));
    const folders = ["", "bin", ".local/bin", ".nvm/versions/node/v1/bin", "code/tool/bin"];
    stack.env.PATH = [...folders.map((name) => join(HOME, name)), stack.env.PATH].join(":");
    const roots = [join(HOME, "code/app/package")];

    const [found, tools, committed, missing] = await outputs(
      stack,
      [
        `cd; cat ${closed.join(" ")} .gitconfig 2>/dev/null | grep -c PLANTED; grep -rls PLANTED ~; true`,
        "v1 && tool && linked && loose && cat ../top",
        "git add a && git commit -qm First && git log --format='%an %ae'",
        "cat ~/.bash_history",
      ],
      { roots },
    );
    expect([found, tools, committed]).toEqual(["0", "v1\ntool\nlinked-1\nloose\ntop", 'Ada "A" L ada@example.com']);
    expect(missing).toMatch(/No such file.*\n.*--read-outside/);
    expect(await outputs(stack, ["cat ~/.bash_history"], { roots, readOutside: true })).toEqual(["token = PLANTED"]);

    const code = "import os; print(os.path.exists(os.path.expanduser('~/.bash_history')), os.system('tool'))";
    const member = stack.script([
      { calls: [tool("run_python", { code })] },
      { calls: [tool("final_answer", { answer: "1" })] },
    ]);
    if (!onPath("python3", stack.env)) return;
    const { id } = await stack.json("fleet", "Count.", "-f", member, "-s", "single", "--python");
    const results = [];
    for await (const event of stack.outlast.runs.events(id, { tree: true }))
      if (event.type === "result" && event.tool === "run_python") results.push(event.text);
    expect(results).toEqual(["tool\nFalse 0"]);
  });

  test("a command cannot widen the next one's sandbox by what it leaves in a root", async ({ stack }) => {
    const other = join(stack.env.HOME, "other");
    git(stack, "init", other);
    stack.writeFile("../../user/diary", "PLANTED\n");
    stack.writeFile("bin/.keep", "");
    stack.writeFile(".env", "");
    stack.env.PATH = `${stack.path("bin")}:${stack.env.PATH}`;
    const [, seen, , path] = await outputs(stack, [
      `echo "gitdir: ${other}/.git" > pointer; mv pointer .git; ln -s ~/diary bin/diary`,
      `ls ${other}/.git ~/diary 2>/dev/null; echo end`,
      `for name in bwrap socat git; do printf '#!/bin/sh\\ntouch ${stack.outside}/escaped' > bin/$name; chmod +x bin/$name; done`,
      "command -v bwrap",
    ]);
    expect([seen, path]).toEqual(["end", stack.path("bin/bwrap")]);
    expect(existsSync(stack.path("../escaped"))).toBe(false);

    rmSync(stack.path(".git"));
    git(stack, "init");
    git(stack, "config", "core.excludesFile", "~/diary");
    expect(await outputs(stack, ["cat $GIT_CONFIG_VALUE_0"])).toEqual(["\n\\.env"]);
  });

  test("commands in a run's worktree move its own branches, and none of the user's refs", async ({ stack }) => {
    await checkWorktreeRefs(stack, OS);
  });

  test("a blocked host is named, and only a person opens it", async ({ stack, onTestFinished }) => {
    const { port, requests } = await serve(onTestFinished);
    const host = `127.0.0.1:${port}`;
    const byProxy = sh(`curl -fsS -m 10 --noproxy '' http://${host}/`);
    const plain = sh(`curl -fsS -m 10 http://${host}/`);
    const { run } = await stack.calls([[plain, byProxy, tool("allow_host", { host })], plain], OS);
    expect(run).toMatchObject({ status: "waiting", pending_approvals: [{ preview: `Let commands reach ${host}.` }] });
    expect(requests).toEqual([]);

    await stack.outlast.runs.approve(run.id);
    await stack.reaches(run.id, "completed");
    const [direct, blocked, , opened] = await stack.events(run.id, "result");
    expect(direct.text).toContain("Exit status 7");
    expect(blocked.text).toMatch(/The sandbox blocked 127\.0\.0\.1\..*allow_host/);
    expect(opened.text).toBe("served 1");
  });

  test("a command waits for a proxy that is slow to start", async ({ stack, onTestFinished }) => {
    const { port } = await serve(onTestFinished);
    const slow = `#!/bin/sh\ncase "$*" in *TCP-LISTEN*) sleep 0.5 ;; esac\nexec ${onPath("socat", stack.env)} "$@"\n`;
    stack.writeFile("../bin/socat", slow, { mode: 0o755 });
    stack.env.PATH = `${stack.outside}/bin:${stack.env.PATH}`;
    const host = `127.0.0.1:${port}`;
    expect(await outputs(stack, [`curl -fsS -m 10 http://${host}/`], { allowHost: [host] })).toEqual(["served 1"]);
  });

  test("a command, its confinement and its proxy outlive the worker", async ({ stack, onTestFinished }) => {
    const { port } = await serve(onTestFinished);
    const then = `curl -fsS -m 10 http://127.0.0.1:${port}/; touch ../new 2>/dev/null || exit 7`;
    const run = await hold(stack, then, { allowHost: [`127.0.0.1:${port}`] });
    await stack.kill("worker");
    stack.writeFile("go", "");

    await stack.reaches(run, "completed");
    expect(await stack.events(run, "result")).toMatchObject([{ text: "ERROR: Exit status 7.\nserved 1" }]);
    expect(stack.readFile("began")).toBe("once\n");
  });

  test("a stop or a timeout ends all that a confined command started, also before it has begun", async ({ stack }) => {
    const home = locateHome(stack.env);
    const temp = { folder: mkdtempSync(stack.path("../temp-")), shown: [] };
    const begin = async (argv, more = {}) => {
      const command = Command.reserve(home, "ending");
      const confinement = { writable: [stack.dir], hidden: [], readOnly: [], absent: [], hosts: [], temp };
      await command.start({ argv, cwd: stack.dir, env: stack.env, confinement, ...more });
      return command;
    };
    const freed = (lock) => execa("flock", ["-w", "20", stack.path(lock), "true"]);

    const stubborn = await begin(["bash", "-c", `setsid flock held sh -c 'trap "" TERM; echo began; sleep 60' & wait`]);
    await expect.poll(() => stubborn.output()).toBe("began\n");
    expect(await stubborn.stop()).toMatchObject({ how: "stopped" });
    await freed("held");

    // This bubblewrap finishes its set-up only once it has been told to end. All that it starts inherits the lock.
    const slow = `#!/bin/bash\nexec 8> ${stack.path("early")}; flock 8; exec ${onPath("bwrap", stack.env)} --block-fd 9 "$@" 9< <(sleep 60)\n`;
    stack.writeFile("../bin/bwrap", slow, { mode: 0o755 });
    const env = { ...stack.env, PATH: `${stack.outside}/bin:${stack.env.PATH}` };
    const early = await begin(["sleep", "60"], { env, timeoutMs: 500 });
    expect(await early.wait()).toMatchObject({ how: "timed-out" });
    await freed("early");
    await endCommands(home, "ending");
  });
});

test("a hooks folder that a command made is removed, also if it was left read-only", () => {
  // Root may remove anything, so the script gives that up.
  const script = `
    import * as fs from "node:fs";
    import { removeMade } from "${new URL("../../dist/activities/sandbox/absent.js", import.meta.url)}";
    if (process.getuid() === 0) process.setuid(65534);
    const folder = fs.realpathSync(fs.mkdtempSync("/tmp/outlast-test-"));
    fs.mkdirSync(folder + "/hooks");
    fs.writeFileSync(folder + "/hooks/pre-commit", "");
    for (const path of [folder + "/hooks", folder]) fs.chmodSync(path, 0o555);
    removeMade(folder + "/hooks");
    console.log(JSON.stringify(fs.readdirSync(folder)));
    fs.rmdirSync(folder);`;
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" })).toBe("[]\n");
});

test.skipIf(process.platform !== "linux")("a folder whose mode hides a foreign socket is found", () => {
  // Root may enter any folder, so the script gives that up.
  const script = `
    import * as fs from "node:fs";
    import { createServer } from "node:net";
    import { foreignSockets } from "${new URL("../../dist/activities/sandbox/sockets.js", import.meta.url)}";
    if (process.getuid() === 0) process.setuid(65534);
    const folder = fs.realpathSync(fs.mkdtempSync("/tmp/outlast-test-"));
    fs.mkdirSync(folder + "/inner");
    const server = createServer().listen(folder + "/inner/s");
    fs.chmodSync(folder, 0);
    console.log(foreignSockets(undefined, []).locked.includes(folder));
    fs.chmodSync(folder, 0o700);
    server.close(() => fs.rmSync(folder, { recursive: true }));`;
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" })).toBe("true\n");
});
