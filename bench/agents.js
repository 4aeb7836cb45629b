// Outlast and its two peers as whole programs, each on the loopback model through Chat Completions.
import { existsSync, mkdirSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { execa } from "execa";
import { SUBJECTS } from "../test/support/harnesses.js";
import { call, together } from "../test/support/model-server.js";
import { BIN, CACHE, npmInstall } from "./bench.js";

const PEERS = join(CACHE, "agents");
const OPENCODE = `opencode-${process.platform}-${process.arch}`;

/** Besides its command line, each has the shortest reply in which a model can search, read, edit and run with its tools. */
export const AGENTS = {
  Outlast: {
    command: (task) => [process.execPath, BIN, "run", task, "--model", "openrouter/vendor/m", "--approve", "auto"],
    find: (pattern) => call("grep", { pattern }),
    read: (path, start) => call("view_file", { path, start }),
    edit: (path, edits) => call("replace_text", { path, edits }),
    shell: (command) => call("run_shell", { command }),
  },
  opencode: {
    // Without a title, it would make a model call to write one.
    command: (task) => [
      join(PEERS, "node_modules", OPENCODE, "bin/opencode"),
      ...["run", "--title=Bench", "--model=loopback/m", "--auto", task],
    ],
    find: (pattern) => call("grep", { pattern }),
    read: (filePath, offset) => call("read", { filePath, offset }),
    edit: (filePath, edits) =>
      together(...edits.map((edit) => call("edit", { filePath, oldString: edit.oldText, newString: edit.newText }))),
    shell: SUBJECTS.opencode.shell,
  },
  pi: {
    command: (task) => [join(PEERS, "node_modules/.bin/pi"), "--print", "--no-session", "--model", "loopback/m", task],
    // It has no search tool by default.
    find: (pattern) => call("bash", { command: `grep -rnE '${pattern}' --exclude-dir=.git .` }),
    read: (path, offset) => call("read", { path, offset }),
    edit: (path, edits) => call("edit", { path, edits }),
    shell: SUBJECTS.pi.shell,
  },
};

export async function installPeers() {
  if (existsSync(join(PEERS, "node_modules/.bin/pi"))) return;
  await npmInstall(PEERS, `${OPENCODE}@1.19.5`, "@earendil-works/pi-coding-agent@0.74.2");
}

export function runAgent(bench, name, cwd, task) {
  const HOME = join(bench.folder, `home-${name}`);
  mkdirSync(HOME, { recursive: true });
  // Without `rg` on its PATH, opencode would download one.
  const PATH = [dirname(rgPath), process.env.PATH].join(delimiter);
  const env = SUBJECTS[name] ? { HOME, PATH, PWD: cwd, ...SUBJECTS[name].setUp(bench.model.url, HOME) } : bench.env;
  const [program, ...args] = AGENTS[name].command(task);
  return execa(program, args, { cwd, env, extendEnv: false, stdin: "ignore", timeout: 900_000 });
}

export async function commitAll(cwd) {
  const git = (...args) =>
    execa("git", ["-c", "user.name=Bench", "-c", "user.email=bench@localhost", ...args], { cwd });
  await git("init", "--initial-branch=main");
  await git("add", "--all");
  await git("commit", "--message", "Start");
}
