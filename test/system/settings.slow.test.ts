import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect } from "vitest";
import { Outlast } from "../../dist/lib/client/index.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { loadConfig, loadEnvironment } from "../../dist/lib/system/settings.js";
import { listening, overHttp } from "../support/mcp.js";
import { test, tool } from "../support/stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

function configure(stack, name, content) {
  mkdirSync(stack.home, { recursive: true });
  writeFileSync(join(stack.home, name), content);
}

const settingsOf = (stack, variables = {}) => loadEnvironment(locateHome(stack.env), stack.dir, variables).settings;

async function doctor(stack, env = {}) {
  const { stdout, exitCode } = await stack.cli("doctor", "--json", { env });
  const { ok, checks } = JSON.parse(stdout);
  return { exitCode, ok, ...Object.fromEntries(checks.map((check) => [check.name, check])) };
}

test("a flag beats the environment, which beats .env, which beats config.toml", async ({ fresh }) => {
  const says = (text) => fresh.script([{ text }]);
  const answer = async (env, ...flags) => (await fresh.json("run", "Who?", ...flags, { env })).answer;

  configure(fresh, "config.toml", `model = "${says("config")}"\napprove = ""\n`);
  fresh.writeFile(".env", `OUTLAST_MODEL=${says("repository")}`);
  expect(await answer({})).toBe("config");
  configure(fresh, ".env", `OUTLAST_MODEL=${says("dotenv")}`);
  expect(await answer({ OUTLAST_MODEL: "" })).toBe("dotenv");
  expect(await answer({ OUTLAST_MODEL: says("variable") })).toBe("variable");
  expect(await answer({ OUTLAST_MODEL: says("variable") }, "--model", says("flag"))).toBe("flag");
});

test("--cfg's .env gives the theme, the MCP token and the runs folder, and the graph takes --cfg", async ({
  stack,
}) => {
  const cfg = ["--cfg", stack.path("cfg")];
  stack.writeFile("cfg/.env", "OUTLAST_THEME=plaid\nOUTLAST_MCP_TOKEN=from-the-file\nOUTLAST_RUNS_DIR=cfg/.env/runs\n");
  execFileSync("git", ["init", "-q"], { cwd: stack.dir, env: stack.env });
  const [fleet, decisions, { url }] = await Promise.all([
    stack.cli("fleet", "Which?", ...cfg),
    stack.json("decisions", ...cfg),
    listening(stack, "streamable-http", ...cfg),
  ]);
  expect(fleet.stderr).toContain('"cfg/.env/runs" is not a folder');
  expect(decisions).toEqual([]);
  expect((await overHttp({ url, token: "from-the-file" })).names).toContain("list_runs");
  if (!NO_TMUX) await (await terminal(stack, ["app", ...cfg])).shows('There is no theme "plaid"');
});

test("a repository's .env gives the keys that the user lacks, and nothing else", ({ fresh }) => {
  // An empty .git is no repository, and so tracks nothing.
  mkdirSync(join(fresh.outside, ".git"));
  configure(fresh, ".env", "GEMINI_API_KEY=config\nANTHROPIC_API_KEY=config\n");
  fresh.writeFile(
    ".env",
    "OPENAI_API_KEY=repo\nGEMINI_API_KEY=repo\nANTHROPIC_API_KEY=repo\nOPENAI_BASE_URL=http://x\n",
  );

  expect(settingsOf(fresh, { GEMINI_API_KEY: "shell" })).toEqual({
    ANTHROPIC_API_KEY: "config",
    OPENAI_API_KEY: "repo",
    GEMINI_API_KEY: "shell",
  });
});

test("settings saved on Windows read as clean ones do", ({ fresh }) => {
  configure(fresh, "config.toml", "\ufeff# mine\r\nmax_steps = 5\r\n");
  fresh.writeFile(".env", '\ufeffOPENAI_API_KEY=one\r\n  # mine\r\n  \r\nexport GEMINI_API_KEY = "two" # note\r\n');

  expect(loadConfig(locateHome(fresh.env))).toMatchObject({ maxSteps: 5 });
  expect(settingsOf(fresh)).toEqual({ OPENAI_API_KEY: "one", GEMINI_API_KEY: "two" });
});

test("a run has its caller's environment without the keys, and the hand-over file ends with it", async ({ stack }) => {
  const earlier = new Outlast({ env: { ...stack.env, FLAVOUR: "stale" } });
  await earlier.service.start();
  stack.writeFile("bin/greet", '#!/bin/sh\necho "[$FLAVOUR|$OPENAI_API_KEY]"\n', { mode: 0o755 });
  Object.assign(stack.env, {
    FLAVOUR: "fresh",
    OPENAI_API_KEY: "sk-planted-key",
    PATH: `${stack.path("bin")}:${stack.env.PATH}`,
  });

  const { results } = await stack.calls([tool("run_shell", { command: "greet" })]);

  expect(results[0].text).toContain("[fresh|]");
  await expect.poll(() => readdirSync(join(stack.home, "state/environments"))).toEqual([]);
});

test("a missing root gives one line, and starts nothing", async ({ fresh }) => {
  const { exitCode, stderr } = await fresh.cli("run", "Hi", "--root", "gone", "--model", fresh.script([{ text: "" }]));

  expect([exitCode, stderr]).toEqual([
    2,
    `outlast: The root ${fresh.path("gone")} does not exist. Create it, or correct --root.`,
  ]);
  expect(existsSync(join(fresh.home, "data/temporal.db"))).toBe(false);
});

test("a store of a newer format is refused by name", async ({ fresh }) => {
  await fresh.cli("ls");
  const path = join(fresh.home, "data/store.db");
  const setFormat = (change) => {
    const store = new DatabaseSync(path);
    store.exec(`update format set version = version ${change}`);
    store.close();
  };
  setFormat("+ 900");

  for (const command of [["ls"], ["service", "start"]]) {
    const { exitCode, stderr } = await fresh.cli(...command);
    expect([exitCode, stderr]).toEqual([
      1,
      expect.stringMatching(/^outlast: \S+store\.db has format 9\d\d, .*Upgrade.*$/),
    ]);
  }
  expect(await doctor(fresh)).toMatchObject({ exitCode: 1, store: { status: "problem", mend: "Upgrade Outlast." } });
  setFormat("- 900");
});

test("doctor does not call a temporal program broken for being slow to start", async ({ stack }) => {
  await stack.outlast.service.start();
  stack.writeFile("slow-temporal", "#!/bin/sh\nsleep 6\necho temporal version 1.0.0\n", { mode: 0o755 });

  const { temporal } = await doctor(stack, { OUTLAST_TEMPORAL_BIN: stack.path("slow-temporal") });

  expect(temporal).toMatchObject({ status: "ok", detail: expect.stringContaining("temporal version 1.0.0") });
});

test("doctor passes a working machine, and never prints a key", async ({ stack }) => {
  await stack.outlast.service.start();
  const { exitCode, stdout } = await stack.cli("doctor", { env: { ANTHROPIC_API_KEY: "sk-planted-key" } });

  expect(exitCode).toBe(0);
  for (const name of ["settings", "store", "temporal", "service", "git", "model"])
    expect(stdout).toMatch(new RegExp(`^ok +${name} `, "m"));
  expect(stdout).not.toContain("planted");
});

test("doctor warns of what only limits runs, and fails on what stops them", async ({ fresh }) => {
  const warning = { status: "warning", mend: expect.any(String) };
  expect(await doctor(fresh, { PATH: fresh.dir, OUTLAST_TEMPORAL_BIN: "", OUTLAST_SANDBOX: "" })).toMatchObject({
    exitCode: 0,
    ok: true,
    temporal: warning,
    sandbox: warning,
    git: warning,
    model: warning,
  });

  configure(fresh, "config.toml", "modle = 'gpt'\n");
  expect(await doctor(fresh, { OUTLAST_MODEL: "gpt", OUTLAST_TEMPORAL_BIN: "./gone" })).toMatchObject({
    exitCode: 1,
    ok: false,
    settings: { status: "problem", detail: expect.stringMatching(/config\.toml.*modle/) },
    temporal: { status: "problem", mend: "Correct it or unset it." },
    service: { status: "ok" },
    model: { status: "problem", mend: expect.stringContaining("OPENAI_API_KEY") },
  });
  expect(fresh.outlast.service.status().running).toBe(false);
});

test("doctor names a signing key that cannot be read", async ({ fresh }) => {
  mkdirSync(join(fresh.home, "data/signing.key"), { recursive: true });
  expect(await doctor(fresh)).toMatchObject({
    exitCode: 1,
    store: {
      detail: expect.stringContaining("signing.key cannot be read"),
      mend: expect.stringContaining("remove it"),
    },
  });
});

test("a .env in UTF-16 and a damaged store are named, each with its mend", async ({ fresh }) => {
  configure(fresh, ".env", Buffer.from("\ufeffOPENAI_API_KEY=one\r\n", "utf16le"));
  mkdirSync(join(fresh.home, "data"));
  configure(fresh, "data/store.db", "not a database ".repeat(100));
  const found = await doctor(fresh);
  rmSync(join(fresh.home, ".env"));
  const then = await doctor(fresh);
  rmSync(join(fresh.home, "data/store.db"));

  expect(then.store.detail).toContain("store.db cannot be opened");
  expect(found).toMatchObject({
    settings: { detail: expect.stringContaining(".env is not UTF-8"), mend: "Save it as UTF-8." },
    // The .env may name another store.
    store: { mend: "Fix the settings problem first." },
    model: { mend: "Fix the settings problem first." },
  });
});
