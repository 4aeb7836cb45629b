import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, utimesSync } from "node:fs";
import { expect } from "vitest";
import { call, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";
import { NO_SANDBOX } from "../support/stack.js";

const UNCONFINED = { sandbox: "process" };
const UNTIL_GO = "for i in $(seq 1200); do [ -e go ] && break; sleep .05; done";

function repository(stack) {
  const sh = (text) =>
    execFileSync("sh", ["-ec", text], { cwd: stack.dir, env: stack.env, encoding: "utf8", stdio: "pipe" }).trim();
  stack.writeFile("../../user/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
  sh("git init -b main; echo one > a.txt; echo same > b.txt; echo OLD > .env; git add .; git commit -m First");
  return sh;
}

async function texts(stack, calls, options = UNCONFINED) {
  const { results } = await stack.calls([calls], options);
  // Reads run at once, and end in any order.
  return calls.map((_, index) => results.find(({ call }) => call === `1.${index + 1}`).text);
}

test("git reads run none of a repository's programs, write nothing and show no secret", async ({ stack }) => {
  const sh = repository(stack);
  sh(
    "git switch -c other; echo theirs > a.txt; git commit -am Theirs; git switch main; echo ours > a.txt; git commit -am Ours",
  );
  sh("echo edited > a.txt; echo PLANTED > .env; echo '* diff=x filter=x=y merge=x' > .git/info/attributes");
  for (const key of ["core.fsmonitor", "diff.external", "diff.x.textconv", "filter.x=y.clean", "merge.x.driver"])
    sh(`git config ${key} 'touch ${stack.path("ran")}; false'`);
  utimesSync(stack.path("b.txt"), 1, 1);
  const state = () => [readFileSync(stack.path(".git/index")), sh("find .git -type f")];
  const before = state();

  const [status, diff, staged, log, divergence, option, upstream, outside] = await texts(stack, [
    tool("git_status"),
    tool("git_diff"),
    tool("git_diff", { staged: true, path: "--output=ran" }),
    tool("git_log", { n: 1, path: "a.txt" }),
    tool("git_divergence", { against: "other" }),
    tool("git_divergence", { against: "--output=ran" }),
    tool("git_divergence"),
    tool("git_status", { path: ".." }),
  ]);
  expect(status).toBe("## main\n M .env\n M a.txt");
  expect(diff).toMatch(/-ours\n\+edited\nLeft out, .*\.env$/);
  expect(diff).not.toMatch(/PLANTED|b\.txt/);
  expect(staged).toBe("No staged changes.");
  expect(log).toMatch(/^\w+ [\d-]+ Ada: Ours$/);
  expect(divergence).toMatch(/1 ahead, 1 behind.*conflict in: a\.txt\n/s);
  expect(option).toContain("Must not start with -");
  expect(upstream).toContain("Name a branch");
  expect(outside).toContain("outside the open folders");
  expect(existsSync(stack.path("ran"))).toBe(false);
  expect(state()).toEqual(before);
});

test("git writes take a model's text as text, and leave what the user staged", async ({ stack }) => {
  const sh = repository(stack);
  sh(
    "git init --bare ../origin; git remote add origin ../origin; echo new > ./--all; echo mine > b.txt; git add b.txt",
  );
  const message = "--amend 'it' $(touch ran)";
  const results = await texts(stack, [
    tool("git_checkout", { branch: "work", create: true }),
    tool("git_commit", { message, paths: ["--all"] }),
    tool("git_remote", { op: "push", publish: true }),
    tool("git_stash", { message: "--all" }),
    tool("git_remote", { op: "pull" }),
    tool("git_stash", { action: "pop" }),
    tool("git_checkout", { branch: "--discard-changes" }),
    tool("git_checkout", { branch: "b.txt" }),
    tool("git_commit", { message: "Keys", paths: [".env"] }),
  ]);
  expect(
    results.map((text) => text.startsWith("ERROR")),
    results.join("\n"),
  ).toEqual([...Array(6).fill(false), true, true, true]);
  expect(sh("git -C ../origin show --format=%s --name-only work")).toBe(`${message}\n\n--all`);
  expect(sh("git status --short")).toBe("M b.txt");
});

test.skipIf(NO_SANDBOX)("a hook is confined, and runs once though the worker dies under it", async ({ stack }) => {
  const sh = repository(stack);
  const hook = `#!/bin/sh\ntouch ../beside; echo ran >> hooked; ${UNTIL_GO}`;
  stack.writeFile(".git/hooks/pre-commit", hook, { mode: 0o755 });
  stack.writeFile("a.txt", "two\n");
  const commit = tool("git_commit", { message: "Second's", paths: ["a.txt"] });
  const running = stack.calls([commit], { sandbox: "os", approve: "off", allow: ["git add", "git commit"] });
  await expect.poll(() => existsSync(stack.path("hooked"))).toBe(true);
  await stack.kill("worker");
  stack.writeFile("go", "");

  expect((await running).results).toMatchObject([{ error: false }]);
  expect(stack.readFile("hooked")).toBe("ran\n");
  expect(sh("git log --format=%s")).toBe("Second's\nFirst");
  expect(existsSync(stack.path("../beside"))).toBe(false);
});

test("background commands outlive the worker, and end when stopped or with the run", async ({ stack }) => {
  const idIn = ({ messages }) => ({ run_id: JSON.stringify(messages).match(/cmd_\w+/)[0] });
  stack.model.script([
    call("run_shell_bg", { command: `echo once >> began; ${UNTIL_GO}; seq 5; sleep .2; touch printed; sleep 60` }),
    call("run_shell_bg", { command: "echo $$ > second; sleep 60" }),
    call("run_shell", { command: "touch waiting; until [ -e printed ]; do sleep .05; done" }),
    (request) => call("shell_output", { ...idIn(request), tail: 2 }),
    (request) => call("shell_stop", idIn(request)),
    call("shell_output", { run_id: "../other" }),
    say("Done."),
  ]);
  const { id } = await stack.outlast.runs.start("Serve.", {
    model: "local/m",
    context: 100_000,
    approve: "auto",
    ...UNCONFINED,
  });
  await expect.poll(() => existsSync(stack.path("waiting"))).toBe(true);
  await stack.kill("worker");
  stack.writeFile("go", "");
  await stack.outlast.runs.wait(id);

  const [output, stopped, unknown] = (await stack.events(id, "result")).slice(3).map(({ text }) => text);
  expect([output, stopped]).toEqual(["Still running.\n4\n5", "Stopped.\n1\n2\n3\n4\n5"]);
  expect(unknown).toContain("There is no command");
  expect(stack.readFile("began")).toBe("once\n");
  const state = () => spawnSync("ps", ["-o", "stat=", "-p", stack.readFile("second").trim()]).stdout.toString();
  await expect.poll(state).toMatch(/^\s*(Z|$)/);
});

test("a plan has one active item, and calls in one reply build on each other", async ({ stack }) => {
  const results = await texts(stack, [
    tool("set_plan", { title: "Ship", items: ["Build", "Test"] }),
    tool("update_todo", { id: 1, status: "done", note: "green" }),
    tool("update_todo", { id: "2", status: "active" }),
    tool("add_todo", { text: "Tag", status: "active" }),
    tool("update_todo", { id: "9", status: "done" }),
    tool("list_plan"),
  ]);
  expect(results[4]).toMatch(/^ERROR: There is no item 9/);
  expect(results[5]).toBe("Ship\n[x] 1. Build (green)\n[ ] 2. Test\n[>] 3. Tag");
});
