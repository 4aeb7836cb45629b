import { copyFileSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf, UsageError } from "#engine";
import type { Session } from "../../../client/session.js";
import { decodeName, gitWith, line, namesIn } from "../../../system/git.js";
import { isSecret } from "../../../system/secret-paths.js";

const DIFF = ["-c", "core.quotePath=false", "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--relative"];

/** All in `folder` that is not committed, new files too, and with `base` the commits since that branch was left. */
export async function localDiff(session: Session, folder: string, base?: string): Promise<string> {
  const { shell } = session.environment();
  const git = gitWith(shell);
  const index = await git(folder, ["rev-parse", "--path-format=absolute", "--git-path", "index"]).then(
    line,
    (error) => {
      throw new UsageError(`There is no local diff to review. Name a subject. ${messageOf(error)}`);
    },
  );
  const from = await (base === undefined
    ? git(folder, ["rev-parse", "--verify", "HEAD"]).catch(() => git(folder, ["hash-object", "-t", "tree", "--stdin"]))
    : git(folder, ["merge-base", "--end-of-options", base, "HEAD"]).catch(() => {
        throw new UsageError(`--base: "${base}" is not a commit that shares history with HEAD.`);
      }));

  // New files are announced to a copy of the index, so that the user's own stays as it is.
  const scratch = mkdtempSync(join(tmpdir(), "outlast-diff-"));
  try {
    const options = { variables: { GIT_INDEX_FILE: join(scratch, "index") } };
    if (existsSync(index)) copyFileSync(index, options.variables.GIT_INDEX_FILE);
    await git(folder, ["add", "--intent-to-add", "--ignore-removal", "."], options);
    const names = namesIn(await git(folder, [...DIFF, "--name-only", "--no-renames", "-z", line(from)], options));
    const secrets = names.map(decodeName).filter((name) => isSecret(join(folder, name), shell.HOME));
    if (secrets.length > 0) session.notice(`Left out of the review, as they may hold secrets: ${secrets.join(", ")}`);
    const without = secrets.map((name) => `:(exclude,literal)${name}`);
    const patch = (await git(folder, [...DIFF, line(from), "--", ".", ...without], options)).toString();
    if (patch) return patch;
    throw new UsageError(`There are no changes to review in ${folder}. Name a subject, or a branch with --base.`);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
