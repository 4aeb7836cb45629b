import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { Graph } from "../../dist/lib/graph/graph.js";
import { onTestFinished } from "./overlap.js";
import { BIN, scratch } from "./stack.js";

/** A git repository, or one of its worktrees, that goes when the test ends. */
export class Repo {
  constructor(
    readonly dir,
    readonly env,
  ) {}

  static create(...options) {
    const folder = scratch("graph");
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
    writeFileSync(join(folder, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.com\n[gc]\nauto = 0\n");
    const repo = new Repo(join(folder, "repo"), { PATH: process.env.PATH, HOME: folder, LANG: "C.UTF-8" });
    mkdirSync(repo.dir);
    repo.git("init", "-b", "main", ...options);
    return repo;
  }

  beside(name) {
    return new Repo(join(this.dir, "..", name), this.env);
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.dir, env: this.env, stdio: "pipe" }).toString().trim();
  }

  /** A file that is given as null is deleted. */
  write(files) {
    for (const [name, content] of Object.entries(files)) {
      const path = join(this.dir, name);
      mkdirSync(dirname(path), { recursive: true });
      if (content === null) rmSync(path, { force: true });
      else writeFileSync(path, content);
    }
  }

  commit(files = {}) {
    this.write(files);
    this.git("add", "--all");
    this.git("commit", "--allow-empty", "-m", "Change");
  }

  async open() {
    const graph = await Graph.open(this.dir, this.env);
    onTestFinished(() => graph.close());
    return graph;
  }

  cli(...args) {
    const options = { cwd: this.dir, env: this.env, extendEnv: false, reject: false, stdin: "ignore" };
    return execa(process.execPath, [BIN, ...args], options);
  }
}

/** The whole of a view, without the database's own integers. */
export function contentOf(view) {
  return { files: view.files().map(({ blob, ...file }) => file), nodes: view.nodes(), edges: view.edges() };
}
