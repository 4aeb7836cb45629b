import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { call, say } from "./model-server.js";
import { expect } from "./overlap.js";

export const GATE = "sh check.sh";

/** Its gate runs each script in tests/. */
export const PROJECT = {
  "check.sh": 'for test in tests/*.sh; do sh -e "$test" || { echo "$test failed"; exit 1; }; done\n',
  "tests/list.sh": "grep -qx apples list.txt\n",
  "list.txt": "apples\n",
  ".gitignore": "*.local\ndeps/\n",
};

/** Makes the folder a repository with one commit on main, and gives a function that runs git in it. */
export function repository(stack, files = {}, cwd = stack.dir) {
  const git = (...args) =>
    execFileSync("git", args, { cwd, env: stack.env, encoding: "utf8", stdio: "pipe" }).trimEnd();
  for (const [name, content] of Object.entries({ ...PROJECT, ...files }))
    stack.writeFile(join(cwd.slice(stack.dir.length), name), content);
  git("init", "-q", "-b", "main");
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  git("add", "-A");
  git("commit", "-qm", "Begin");
  return git;
}

/**
 * Scripts each agent by the first line of its task. An entry lists its attempts. An attempt is a command, a reply, a function that gives one, or a
 * list of those, and is followed by a report. The last attempt is repeated.
 */
export function agentsScript(scripts) {
  return async (request) => {
    const { messages } = request;
    const [task] = messages[0].text.split("\n");
    const attempts = scripts[task];
    const opens = ({ role, text }) => role === "user" && text.includes("go into its commit message");
    const attempt = attempts[Math.min(messages.filter(opens).length, attempts.length) - 1];
    const step = messages.slice(messages.findLastIndex(opens)).filter(({ role }) => role === "assistant").length;
    const next = [attempt].flat()[step];
    const reply = (typeof next === "function" ? await next(request) : next) ?? say(`Did: ${task}`);
    return typeof reply === "string" ? call("run_shell", { command: reply }) : reply;
  };
}

export function agents(stack, scripts) {
  stack.model.script(agentsScript(scripts));
}

/** The first message of each attempt at the task. */
export function promptsOf(stack, task) {
  const { messages } = stack.model.requests.findLast((request) => request.messages[0].text.startsWith(task));
  return messages.filter(({ role }) => role === "user").map(({ text }) => text);
}

export const task = (id, more = {}) => ({ id, task: `Do ${id}.`, ...more });

export function startWork(stack, tasks, options = {}) {
  return stack.outlast.work.start({ tasks, gate: GATE, model: "local/m", ...options });
}

export async function work(stack, tasks, options?) {
  return stack.outlast.runs.wait((await startWork(stack, tasks, options)).id);
}

export const statesOf = ({ tasks }) => Object.fromEntries(tasks.map(({ id, state }) => [id, state]));

export async function reachesStates(stack, id, states) {
  await expect.poll(async () => statesOf(await stack.outlast.runs.get(id))).toMatchObject(states);
}

/** Runs the gate on a clean copy of each commit that the branch has added. */
export function expectGreenCommits(stack, git, branch) {
  for (const commit of git("rev-list", `main..${branch}`).split("\n")) {
    const cwd = mkdtempSync(join(stack.outside, "commit-"));
    git("archive", "-o", `${cwd}.tar`, commit);
    expect(() => execFileSync("sh", ["-c", `tar -xf ${cwd}.tar && ${GATE}`], { cwd })).not.toThrow();
    rmSync(cwd, { recursive: true });
  }
}

export function expectNoWorktree(stack, git, id) {
  expect(git("worktree", "list").split("\n")).toHaveLength(1);
  const folder = join(stack.home, "data/worktrees");
  expect((existsSync(folder) ? readdirSync(folder) : []).filter((name) => name.startsWith(`${id}+`))).toEqual([]);
}

/** A step that waits until the task has landed, and then gives `reply`. */
export function onceLanded(git, task, reply) {
  return async () => {
    await expect
      .poll(() => git("log", "--branches", "--format=%B"))
      .toMatch(new RegExp(`^Outlast-Task: .*/${task}$`, "m"));
    return reply;
  };
}

/** A step that waits until the task's agent has been called, and so has its worktree. */
export function onceBegun(stack, task, reply) {
  return async () => {
    await expect.poll(() => stack.model.requests.some(({ messages }) => messages[0].text.startsWith(task))).toBe(true);
    return reply;
  };
}
