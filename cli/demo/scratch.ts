import { mkdirSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, OutlastError, type Script } from "#engine";
import { gitWith } from "../../lib/system/git.js";

/** The user's settings for git may sign commits or run hooks. */
export const PLAIN_GIT = { GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null" };

export interface Project {
  name: string;
  files: Record<string, string>;
  script: Script;
}

/** The demo's repository and its model's script, in a folder that is thrown away. */
export class Scratch {
  readonly repository: string;
  readonly script: string;

  constructor(
    readonly folder: string,
    private readonly project: Project,
  ) {
    this.repository = join(folder, project.name);
    this.script = join(folder, "script.json");
    mkdirSync(this.repository);
  }

  async create(): Promise<void> {
    const { name, files, script } = this.project;
    await writeFile(this.script, JSON.stringify(script));
    for (const [path, text] of Object.entries(files)) await writeFile(join(this.repository, path), text);
    await this.git("init", "--quiet");
    await this.git("symbolic-ref", "HEAD", "refs/heads/main");
    await this.git("config", "user.name", "Demo");
    await this.git("config", "user.email", "demo@example.com");
    await this.git("add", "--all");
    await this.git("commit", "--message", `Add ${name}`);
  }

  git(...args: string[]): Promise<string> {
    const git = gitWith({ PATH: process.env.PATH });
    return git(this.repository, args, { variables: PLAIN_GIT }).then(String, (error) => {
      throw codeOf(error) === "ENOENT" ? new OutlastError("The demo needs git. Install it, then try again.") : error;
    });
  }
}
