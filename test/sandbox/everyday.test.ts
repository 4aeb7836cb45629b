import { once } from "node:events";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join, relative } from "node:path";
import { execa } from "execa";
import { expect } from "vitest";
import { test, tool } from "../support/pooled-stack.js";
import { NO_SANDBOX } from "../support/stack.js";

const sh = (command) => tool("run_shell", { command });

async function serve(onTestFinished, status) {
  const server = createServer((_, response) => response.writeHead(status, { "www-authenticate": "Basic" }).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test("no command waits for an editor, a pager or a password", async ({ stack, onTestFinished }) => {
  const url = await serve(onTestFinished, 401);
  stack.writeFile("prompt", `#!/bin/sh\necho "$@" >> '${stack.path("asked")}'; exit 1\n`, { mode: 0o755 });
  const prompt = stack.path("prompt");
  const setUp = `git init -qb main; git config user.name T; git config user.email t@example.com
    echo 0 > a; git add a; git commit -qm Zero; git branch side; echo 1 > a; git commit -qam One
    git checkout -q side; echo 2 > a; git commit -qam Two; git rebase main || true
    for name in core.editor sequence.editor core.askPass; do git config $name '${prompt}'; done
    ssh-keygen -qt ed25519 -N phrase -f locked || true`;
  await execa("bash", ["-ec", setUp], { cwd: stack.dir, env: stack.env, extendEnv: false });
  for (const name of ["EDITOR", "VISUAL", "GIT_SEQUENCE_EDITOR", "PAGER", "GIT_ASKPASS", "SSH_ASKPASS"])
    stack.env[name] = prompt;
  stack.env.DISPLAY = "none";

  const commands = [
    "echo 3 > a; git add a; git rebase --continue",
    "git rebase -i HEAD~1 && $EDITOR a && $VISUAL a && $PAGER a",
    `git ls-remote ${url}/r.git`,
    "ssh-keygen -yf locked",
    `GIT_EDITOR="sed -i.bak 's/^pick/drop/'" git rebase -qi HEAD~1; git log -1 --format=%s`,
    `git -c sequence.editor="sed -i.bak 's/^pick/drop/'" rebase -qi HEAD~1; git log -1 --format=%s`,
    "cat asked",
  ];
  const { results } = await stack.calls([commands.map(sh)], { sandbox: "process" });
  const [continued, interactive, login, , ...rest] = results.map(({ text }) => text);
  expect(continued).toContain("Successfully rebased");
  expect(interactive).toMatch(/Successfully rebased.*\n3$/);
  expect(login).toContain("terminal prompts disabled");
  expect(rest).toEqual([
    expect.stringMatching(/One$/),
    expect.stringMatching(/Zero$/),
    expect.stringMatching(/No such file/),
  ]);
});

test.skipIf(NO_SANDBOX)(
  "a failure that the sandbox caused names it, and only a failed request invites allow_host (needs bubblewrap)",
  async ({ stack, onTestFinished }) => {
    const url = await serve(onTestFinished, 200);
    await execa("git", ["init", "-q"], { cwd: stack.dir });
    stack.writeFile(".env", "KEY=1");
    stack.writeFile("imports.cjs", 'require("../absent");');
    stack.writeFile("package.json", JSON.stringify({ scripts: { test: "npm config get update-notifier; exit 1" } }));
    const request = `curl -fsS -m 20 --noproxy '' ${url}`;
    const commands = {
      write: `touch ${stack.outside}/made`,
      closed: `ls /var/tmp/absent`,
      config: "git config core.abbrev 9",
      secret: "cat .env",
      signed: "git -c user.name=T -c user.email=t@example.com -c gpg.program=false commit -S --allow-empty -m One",
      key: "cat ~/.ssh/id_ed25519.pub",
      removal: "rm .env",
      temp: "cat /tmp/the-users.log",
      relative: `cat ${relative(stack.dir, "/var/tmp/absent")}`,
      imported: "node imports.cjs 2>&1 | grep 'Cannot find'; exit 1",
      database: `echo 'psql: connection to server on socket "/var/run/postgresql/.s.PGSQL.5432" failed'; exit 2`,
      unnamed: `(: < /dev/tcp/127.0.0.1/${new URL(url).port}) 2>&1 | grep -om1 'Connection refused'; exit 1`,
      npm: "npm test",
      server: `curl -sS -m 20 --noproxy '*' ${url}`,
      blocked: request,
      passed: `${request} 2>/dev/null; echo passed`,
      unrelated: `${request} 2>/dev/null; echo 1 test failed; exit 1`,
    };
    const { results } = await stack.calls([Object.values(commands).map(sh)], { sandbox: "os" });
    expect(Object.fromEntries(Object.keys(commands).map((name, at) => [name, results[at].text]))).toEqual({
      write: expect.stringMatching(/The sandbox .* only in \S+project, .*add_root/),
      closed: expect.stringMatching(/In \/var\/tmp, the sandbox shows only .*--read-outside/),
      config: expect.stringMatching(/The sandbox .*git -c NAME=VALUE`\.$/),
      secret: expect.stringContaining("The sandbox closes secret files"),
      signed: expect.stringContaining("hides the user's signing keys"),
      key: expect.stringMatching(/No such file or directory\nThe sandbox always closes credentials[^\n]*$/),
      removal: expect.stringContaining("The sandbox closes secret files"),
      temp: expect.stringContaining("has a /tmp of its own"),
      relative: expect.stringContaining("In /var/tmp, the sandbox shows only"),
      imported: expect.not.stringContaining("sandbox"),
      database: expect.stringContaining("the machine's own services"),
      unnamed: expect.stringContaining("The sandbox does not reach servers"),
      npm: expect.stringMatching(/\nfalse$/),
      server: expect.stringContaining("The sandbox does not reach servers"),
      blocked: expect.stringMatching(/The sandbox blocked 127\.0\.0\.1\..*allow_host/),
      passed: "passed",
      unrelated: "ERROR: Exit status 1.\n1 test failed\nThe sandbox blocked 127.0.0.1.",
    });

    const unconfined = await stack.calls([sh("echo EPERM; exit 1")], { sandbox: "process" });
    expect(unconfined.results[0].text).toBe("ERROR: Exit status 1.\nEPERM");
  },
);

test.skipIf(NO_SANDBOX)(
  "a command can use the home folder in passing, and is told of what it left there (needs bubblewrap)",
  async ({ stack, onTestFinished }) => {
    const [code, shim] = ["code", ".shim"].map((name) => join(stack.env.HOME, name));
    mkdirSync(join(code, "app"), { recursive: true });
    onTestFinished(() => rmSync(code, { recursive: true }));
    const commands = [
      "mkdir ~/.shim; echo 'echo ran' > ~/.shim/a; sh ~/.shim/a; rm -r ~/.shim; mkdir -p ~/.cache; echo a > ~/.cache/a",
      "mkdir ~/.shim; echo a > ~/.shim/a; chmod 500 ~/.shim; echo wrote",
      "test -e ~/.shim || echo gone",
      "echo a > ~/code/beside",
      "echo kept > ~/code/app/a; cat ~/code/app/a",
    ];
    const { results } = await stack.calls(commands.map(sh), { sandbox: "os", roots: [stack.dir, join(code, "app")] });
    expect(results.map(({ text }) => text)).toEqual([
      "ran",
      expect.stringMatching(/^wrote\nThe sandbox keeps nothing .* in ~\/\.shim\.$/),
      "gone",
      expect.stringContaining("Read-only file system"),
      "kept",
    ]);
    expect([existsSync(shim), existsSync(join(code, "app/a"))]).toEqual([false, true]);
  },
);
