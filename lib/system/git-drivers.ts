import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { UsageError } from "#engine";
import type { Git } from "./git.js";

/** Outlast's git runs outside the sandbox, so it must not run a script that an agent can edit. */
export async function requireNoProjectDrivers(git: Git, repository: string): Promise<void> {
  const pattern = "^(filter\\..*\\.(clean|smudge|process)|merge\\..*\\.driver)$";
  const settings = String(await git(repository, ["config", "-z", "--get-regexp", pattern], { allow: 1 })).split("\0");
  for (const [key, ...lines] of settings.map((setting) => setting.split("\n"))) {
    const words = lines.join(" ").split(/[\s"']+/);
    const script = words.find(
      (word) => /\w[./]\w/.test(word) && !isAbsolute(word) && existsSync(join(repository, word)),
    );
    if (script)
      throw new UsageError(
        `Git's ${key} runs ${script}, which an agent could change in its worktree. Give it as an absolute path.`,
      );
  }
}
