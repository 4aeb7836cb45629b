import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect } from "vitest";
import { test } from "../support/harness-stack.js";
import { say } from "../support/model-server.js";

const jwt = (claims) =>
  [{ alg: "none" }, claims, "made-up"].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
const ACCOUNT = { "https://api.openai.com/auth": { chatgpt_plan_type: "plus", chatgpt_account_id: "made-up" } };
const TOKEN = jwt({ exp: 4_000_000_000, ...ACCOUNT });

/** A made-up ChatGPT login in the stack's own home, which Codex sends to the loopback model. */
function logIn({ env, model }) {
  const folder = join(env.HOME, ".codex");
  const tokens = { id_token: TOKEN, access_token: TOKEN, refresh_token: "made-up", account_id: "made-up" };
  writeFileSync(join(folder, "auth.json"), JSON.stringify({ auth_mode: "chatgpt", tokens, last_refresh: new Date() }));
  writeFileSync(
    join(folder, "config.toml"),
    `model_provider = "loopback"
chatgpt_base_url = "${model.url}"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, enable_request_compression = false }
model_providers.loopback = { name = "loopback", base_url = "${model.url}/v1", requires_openai_auth = true }`,
  );
}

/** Gives a list of replies in order, whichever launch asks, and leaves the user with no provider's key or address. */
function withoutKeys(stack, replies) {
  stack.model.script(Array.isArray(replies) ? () => replies.shift() : replies);
  for (const name of Object.keys(stack.model.env)) delete stack.env[name];
}

const lastPrompt = ({ model }) => JSON.stringify(model.requests.at(-1).body);

test("with no key, gpt works through a logged-in Codex, with Outlast's tools and approvals", async ({ stack, on }) => {
  const { lent } = await on("codex");
  stack.writeFile("src/AGENTS.md", "Name things in Latin.");
  withoutKeys(stack, [
    lent("create_file", { path: "src/a.txt", text: "a\n" }),
    lent("run_shell", { command: "touch refused" }),
    lent("call_tool", { name: "git_status", args: {} }),
    say("Done."),
  ]);
  const [keyless, loggedOut] = await Promise.all(
    ["gpt", "codex/gpt-5.5"].map((m) => stack.cli("run", "Go", "--model", m)),
  );
  expect(keyless.stderr).toContain("needs a key");
  expect(loggedOut.stderr).toContain("Run `codex login`");

  logIn(stack);
  const [listed, spelledOut, inFleet] = await Promise.all([
    stack.cli("models"),
    stack.cli("run", "Go", "--model", "openai/gpt-5.6-terra"),
    stack.cli("fleet", "Why?", "-f", "gpt*2"),
  ]);
  expect(listed.stdout).toMatch(/^gpt +codex\/gpt-5.6-terra .* through codex and its login \(default\)$/m);
  expect(listed.stdout).toMatch(/copilot\/auto .* through copilot/);
  for (const { stderr } of [spelledOut, inFleet]) expect(stderr).toContain("needs a key");

  const { runs } = stack.outlast;
  const started = await stack.cli("run", "Go", "--detach", "--id", "r");
  expect(started.stderr).toContain("codex/gpt-5.6-terra runs through codex and its login");
  const asked = async () => (await runs.get("r")).pending_approvals[0]?.tool;
  await expect.poll(asked).toBe("create_file");
  expect(() => stack.readFile("src/a.txt")).toThrow();
  await runs.approve("r");
  await expect.poll(asked).toBe("run_shell");
  await runs.deny("r", { note: "Not that." });

  const run = await runs.wait("r");
  expect(run, run.cause).toMatchObject({ status: "completed", answer: "Done.", files_changed: ["src/a.txt"] });
  expect((await stack.events("r", "result")).map(({ tool }) => tool)).toEqual([
    "create_file",
    "run_shell",
    "git_status",
  ]);
  expect(await stack.events("r", "launched")).toHaveLength(1);
  expect(lastPrompt(stack)).toMatch(/Name things in Latin.*Refused: Not that/s);
  expect(lastPrompt(stack)).not.toMatch(/<environment_context>|<permissions instructions>/);
  expect(stack.model.requests.map(({ headers }) => headers.authorization)).toEqual(Array(4).fill(`Bearer ${TOKEN}`));
  expect((await execa("grep", ["-rlF", TOKEN, stack.home], { reject: false })).stdout).toBe("");
});

test("copilot/ID goes on from what it had read when a message or a new worker comes", async ({ stack, on }) => {
  const { lent } = await on("copilot");
  stack.writeFile("long.txt", `${"words\n".repeat(300)}the middle\n${"words\n".repeat(300)}`);
  withoutKeys(stack, ({ position, body }) => {
    const prompt = JSON.stringify(body);
    if (prompt.includes("Be brief.")) return say("Done.");
    if (prompt.includes("You called run_shell")) return lent("ask_user", { question: "Which?" });
    const first = [lent("view_file", { path: "long.txt" }), lent("run_shell", { command: "echo once >> log" })];
    return first[position] ?? say("My tools are gone.");
  });
  const { runs } = stack.outlast;
  await expect(runs.start("Go", { model: "copilot/m", maxTokens: 9 })).rejects.toThrow("cannot honour a cap");

  const { id } = await runs.start("Go", { model: "copilot/m" });
  await stack.reaches(id, "waiting");
  await stack.kill("worker");
  await runs.approve(id);
  await expect.poll(async () => (await runs.get(id)).pending_questions).toHaveLength(1);
  expect(lastPrompt(stack)).toContain("the middle");
  await runs.send(id, "Be brief.");
  await runs.answer(id, "The first.");

  const run = await runs.wait(id);
  expect(run, run.cause).toMatchObject({ status: "completed", answer: "Done.", model: "copilot/m" });
  expect(stack.readFile("log")).toBe("once\n");
  expect(lastPrompt(stack)).toMatch(/The first.*Be brief/s);
  expect(stack.model.requests[0].tools.filter((name) => !name.startsWith("outlast-"))).toEqual([]);
});

test("until and work run on a login", async ({ stack, on }) => {
  const { lent } = await on("codex");
  logIn(stack);
  const making = (path) => [lent("create_file", { path, text: "x\n" }), say("Made.")];
  withoutKeys(stack, [...making("a"), ...making("b")]);
  const git = (...args) => execa("git", ["-c", "user.name=A", "-c", "user.email=a@b.c", ...args], { cwd: stack.dir });
  await git("init");
  await git("commit", "--allow-empty", "-m", "Begin");
  writeFileSync(join(stack.outside, "tasks.yaml"), "tasks:\n  - { id: b, task: Make b }\n");

  const work = await stack.json("work", "../tasks.yaml", "--model", "gpt", "--gate", "test -f a");
  const until = await stack.json("until", "Make b", "--model", "gpt", "--gate", "test -f b", "--approve", "auto");

  expect(work, JSON.stringify(work)).toMatchObject({ model: "codex/gpt-5.6-terra", tasks: [{ state: "landed" }] });
  expect(until, until.cause).toMatchObject({ status: "completed", files_changed: ["b"] });
});
