import { mkdirSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, OutlastError } from "#engine";
import { gitWith } from "../../lib/system/git.js";
import { FILES, SCRIPT, STARTS_LOG } from "./project.js";

/** The demo's repository and its model's script, in a folder that is thrown away. */
export class Scratch {
  readonly repository: string;
  readonly script: string;

  constructor(readonly folder: string) {
    this.repository = join(folder, "median");
    this.script = join(folder, "script.json");
    mkdirSync(this.repository);
  }

  async create(): Promise<void> {
    await writeFile(this.script, JSON.stringify(SCRIPT));
    for (const [name, text] of Object.entries(FILES)) await writeFile(join(this.repository, name), text);
    await this.git("init", "--quiet");
    await this.git("add", "--all");
    await this.git("-c", "user.name=Demo", "-c", "user.email=demo@example.com", "commit", "--message", "Add median");
  }

  async changedLines(): Promise<string[]> {
    return (await this.git("diff")).split("\n").filter((line) => /^[-+] /.test(line));
  }

  async testStarts(): Promise<number> {
    const log = await readFile(join(this.repository, STARTS_LOG), "utf8").catch(() => "");
    return log.split("\n").length - 1;
  }

  /** Without the user's settings, which may sign commits or run hooks. */
  private git(...args: string[]): Promise<string> {
    const git = gitWith({ PATH: process.env.PATH });
    return git(this.repository, args, { variables: { GIT_CONFIG_NOSYSTEM: "1" } }).then(String, (error) => {
      throw codeOf(error) === "ENOENT" ? new OutlastError("The demo needs git. Install it, then try again.") : error;
    });
  }
}
