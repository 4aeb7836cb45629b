import { chmodSync, existsSync, readdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, test } from "vitest";
import { DecisionLog } from "../../dist/lib/graph/decisions/log.js";
import { installHooks, removeHooks } from "../../dist/lib/graph/hooks/install.js";
import { isLocked } from "../../dist/lib/system/lock.js";
import { Repo } from "../support/graph-repo.js";

const SETTINGS = ".claude/settings.json";
const HUSKY = createRequire(import.meta.url)
  .resolve("husky")
  .replace(/index\.js$/, "bin.js");
const read = (repo, name) => readFileSync(join(repo.dir, name), "utf8");

function script(repo, name, text) {
  repo.write({ [name]: text });
  chmodSync(join(repo.dir, name), 0o755);
}

async function project(files = {}) {
  const repo = Repo.create();
  repo.commit({ "auth.py": "def check_password(user):\n    return True\n", ...files });
  return { repo, graph: await repo.open() };
}

/** Installs the hooks with a launcher that only logs its calls. */
async function installLogging(repo, graph) {
  const changes = await installHooks(graph.repository, { claude: false });
  script(repo, ".git/hooks/outlast", '#!/bin/sh\necho "$1" >> "$HOME/calls"\nexit 2\n');
  return changes;
}

/** Runs a hook's command as Claude Code does. */
async function claude(repo, event, input) {
  const { command } = JSON.parse(read(repo, SETTINGS)).hooks[event].at(-1).hooks[0];
  const text = typeof input === "string" ? input : JSON.stringify({ session_id: "s", cwd: repo.dir, ...input });
  const options = { cwd: repo.dir, env: repo.env, extendEnv: false, input: text };
  const { stdout, stderr } = await execa("sh", ["-c", command], options);
  expect(stderr).toBe("");
  return stdout ? JSON.parse(stdout).hookSpecificOutput : undefined;
}

function commitOnBranchAndMerge(repo) {
  repo.git("switch", "-c", "feat");
  repo.git("commit", "--allow-empty", "-m", "More");
  repo.git("switch", "main");
  repo.git("merge", "feat");
}

test("init in a linked worktree installs hooks that update that worktree's branch, and uninstall leaves no trace", async () => {
  const { repo, graph } = await project();
  const before = readdirSync(join(repo.dir, ".git/hooks"));
  repo.git("worktree", "add", "-b", "feat", "../linked");
  const linked = repo.beside("linked");
  expect((await linked.cli("graph", "init")).stdout).toContain("../repo/.git/hooks/post-rewrite");

  linked.commit({ "new.py": "def fresh(): pass\n" });
  const stored = () => graph.db.get("select commit_id from layers where name = 'branch:feat'")?.commit_id;
  await expect.poll(stored).toBe(linked.git("rev-parse", "HEAD"));
  const folder = join(repo.dir, ".git/outlast");
  await expect
    .poll(() => readdirSync(folder).some((n) => n.endsWith("updating") && isLocked(join(folder, n))))
    .toBe(false);
  expect(repo.git("status", "--porcelain")).toBe("");

  expect((await linked.cli("graph", "uninstall")).exitCode).toBe(0);
  expect(readdirSync(join(repo.dir, ".git/hooks"))).toEqual(before);
  expect(existsSync(join(linked.dir, ".claude"))).toBe(false);
});

test("existing hooks keep their arguments, input and status, and come back byte for byte", async () => {
  const { repo, graph } = await project();
  const hooks = {
    ".git/hooks/post-commit": '#!/bin/sh -eu\necho café >> "$HOME/theirs"\nexit 0',
    ".git/hooks/post-checkout": "#!/usr/bin/env bash\nexit 7\n",
    ".git/hooks/post-rewrite": `#!/usr/bin/env node\nconst fs = require("fs");\nfs.appendFileSync(process.env.HOME + "/theirs", process.argv[2] + fs.readFileSync(0).length);`,
    "merged.sh": "#!/bin/sh\n",
  };
  for (const [name, text] of Object.entries(hooks)) script(repo, name, text);
  symlinkSync("../../merged.sh", join(repo.dir, ".git/hooks/post-merge"));
  await installLogging(repo, graph);
  expect((await installLogging(repo, graph)).skipped).toEqual([]);

  repo.git("commit", "--amend", "-m", "Again");
  expect(() => repo.git("switch", "-c", "feat")).toThrow();
  expect(read(repo, "../theirs")).toBe("café\namend82");
  expect(read(repo, "../calls")).toBe("post-commit\npost-rewrite\npost-checkout\n");

  await removeHooks(repo.dir, repo.env);
  for (const [name, text] of Object.entries(hooks)) expect(read(repo, name)).toBe(text);
  expect(readlinkSync(join(repo.dir, ".git/hooks/post-merge"))).toBe("../../merged.sh");
});

test("with core.hooksPath the hooks go there, name no local path, and cannot fail a command", async () => {
  const { repo, graph } = await project();
  repo.git("config", "core.hooksPath", "hooks");
  script(repo, "hooks/post-merge", '#!/usr/bin/env sh\nbasename "$0" >> "$HOME/theirs"\n');
  await installLogging(repo, graph);
  commitOnBranchAndMerge(repo);

  expect(read(repo, "../calls")).toBe("post-checkout\npost-commit\npost-checkout\npost-merge\n");
  expect(read(repo, "../theirs")).toBe("post-merge\n");
  expect(read(repo, "hooks/post-commit")).not.toMatch(/node|\/tmp/);
  expect(existsSync(join(repo.dir, ".git/hooks/post-commit"))).toBe(false);
});

test.for(["before", "after"])(
  "hooks installed %s husky's first install survive its next, and leave its files as they were",
  async (when) => {
    const theirs = 'echo "merged $1" >> "$HOME/theirs"';
    const { repo, graph } = await project({ ".husky/post-merge": theirs });
    const husky = () => execa(process.execPath, [HUSKY], { cwd: repo.dir, env: repo.env, extendEnv: false });
    if (when === "after") await husky();
    await installLogging(repo, graph);
    expect((await installLogging(repo, graph)).skipped).toEqual([]);
    await husky();

    commitOnBranchAndMerge(repo);
    expect(read(repo, "../calls")).toBe("post-checkout\npost-commit\npost-checkout\npost-merge\n");
    expect(read(repo, "../theirs")).toBe("merged 0\n");

    await removeHooks(repo.dir, repo.env);
    expect(repo.git("status", "--porcelain")).toBe("");
    expect(existsSync(join(repo.dir, ".git/hooks/post-commit"))).toBe(false);
  },
);

test("a file that cannot be shared safely is left, with the reason", async () => {
  const { repo, graph } = await project({ [SETTINGS]: '{\n  "model": \n}' });
  repo.write({ ".git/hooks/post-commit": "#!/bin/sh\nexit 1\n" });
  script(repo, ".git/hooks/post-merge", "#!/usr/bin/env ruby\nrun File.basename($0)\n");

  const { changed, skipped } = await installHooks(graph.repository);
  expect(skipped.map(({ reason }) => reason).join("; ")).toMatch(/not executable.*its own name; line 3 is not JSON/);
  expect(changed).toHaveLength(2);
  expect(read(repo, SETTINGS)).toBe('{\n  "model": \n}');
});

test.for([
  ["spaces", (value) => `${JSON.stringify(value, null, 4)}\n`],
  ["tabs, CRLF and a BOM", (value) => `\ufeff${JSON.stringify(value, null, "\t").replaceAll("\n", "\r\n")}`],
])("Claude Code settings with %s keep the user's hooks and layout", async ([, save]) => {
  const theirs = { matcher: "Bash", hooks: [{ type: "command", command: "lint" }] };
  const saved = save({ model: "opus", hooks: { PreToolUse: [theirs] } });
  const { repo, graph } = await project({ [SETTINGS]: saved });
  await installHooks(graph.repository, { git: false, gateReads: true });
  await installHooks(graph.repository, { git: false });

  const { hooks } = JSON.parse(read(repo, SETTINGS).trim());
  expect(hooks).toMatchObject({ PreToolUse: [theirs, { matcher: "Glob|Grep|Read" }], SessionStart: [{ hooks: [{}] }] });
  expect(read(repo, SETTINGS)).not.toContain("--gate");
  await removeHooks(repo.dir, repo.env);
  expect(read(repo, SETTINGS)).toBe(saved);
});

test("Claude Code gets the summary, matches and outlines, and is stopped only by the opt-in gate", async () => {
  const { repo, graph } = await project({ "big.py": `def huge():\n${"    x = 1\n".repeat(5000)}` });
  await new DecisionLog(graph).record({ question: "Which password hash?", options: [{ label: "argon2" }], chosen: 0 });
  await graph.update();
  await installHooks(graph.repository, { git: false });
  // As when Claude Code is itself started from another repository's hook.
  Object.assign(repo.env, { GIT_INDEX_FILE: "/nowhere/index" });
  const big = { tool_name: "Read", tool_input: { file_path: join(repo.dir, "big.py") } };
  const [start, asked, chatted, grep, advised] = await Promise.all([
    claude(repo, "SessionStart", { source: "startup" }),
    claude(repo, "UserPromptSubmit", { prompt: "Where is the password checked?" }),
    claude(repo, "UserPromptSubmit", { prompt: "Thanks" }),
    claude(repo, "PreToolUse", { tool_name: "Grep", tool_input: { pattern: "check_password" } }),
    claude(repo, "PreToolUse", big),
  ]);
  expect(start).toEqual({
    hookEventName: "SessionStart",
    additionalContext: expect.stringMatching(/check_password.*argon2/s),
  });
  expect(asked.additionalContext).toMatch(/auth\.py:1.*argon2/s);
  expect(chatted).toBeUndefined();
  expect(grep.additionalContext).toContain("auth.py:1");
  expect(advised).toEqual({
    hookEventName: "PreToolUse",
    additionalContext: expect.stringContaining("1-5001 def huge"),
  });

  await installHooks(graph.repository, { git: false, gateReads: true });
  expect(await claude(repo, "PreToolUse", big)).toMatchObject({ permissionDecision: "deny" });
  expect(await claude(repo, "PreToolUse", { ...big, tool_input: { ...big.tool_input, limit: 9 } })).toBeUndefined();
});

test("the hooks' program stays at the address that installed launchers hold", async () => {
  const repo = Repo.create();
  repo.commit({ "auth.py": "def check_password(user):\n    return True\n" });
  await repo.cli("graph", "init", "--no-hooks");
  const program = fileURLToPath(new URL("../../dist/graph/hooks/main.js", import.meta.url));
  expect(read(repo, ".git/hooks/outlast")).toContain(program);
  expect((await claude(repo, "SessionStart", {})).additionalContext).toContain("auth.py");
});

test("bad input, a damaged database or a missing Outlast makes a hook silent", async () => {
  const repo = Repo.create();
  await repo.cli("graph", "init", "--no-hooks");
  expect(existsSync(join(repo.dir, ".git/hooks/post-commit"))).toBe(false);
  expect(await claude(repo, "UserPromptSubmit", "{not json")).toBeUndefined();
  writeFileSync(join(repo.dir, ".git/outlast/graph.db"), "damaged".repeat(999));
  expect(await claude(repo, "SessionStart", {})).toBeUndefined();
  repo.write({ ".git/hooks/outlast": null });
  expect(await claude(repo, "SessionStart", {})).toBeUndefined();
});
