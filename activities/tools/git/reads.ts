import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { plural, ToolError } from "#engine";
import { defineTool, toolGroup } from "../tool.js";
import { ReadOnlyRepository, revision } from "./repository.js";

/** Inspecting a submodule would run git under that repository's own settings. */
const NOT_SUBMODULES = "--ignore-submodules=dirty";
const PLAIN_DIFF = [
  "--no-ext-diff",
  "--no-textconv",
  "--no-color",
  "--no-relative",
  "--submodule=short",
  NOT_SUBMODULES,
];

const path = z.string().optional();

const gitStatus = defineTool({
  name: "git_status",
  description: "The branch and the changed files.",
  effect: "read",
  input: z.object({ path }),
  async run({ path }, context) {
    const repository = await ReadOnlyRepository.at(path, context);
    const text = await repository.read(["status", "--porcelain", "--branch", NOT_SUBMODULES, ...repository.pathspec]);
    const changes = text.split("\n").length - 1;
    return { text: changes ? text : `${text}\nNothing has changed.`, details: { summary: plural(changes, "change") } };
  },
});

const gitDiff = defineTool({
  name: "git_diff",
  description: "The unstaged changes to tracked files, or the staged ones.",
  effect: "read",
  input: z.object({ staged: z.boolean().optional(), path }),
  async run({ staged, path }, context) {
    const repository = await ReadOnlyRepository.at(path, context);
    const diff = ["diff", ...PLAIN_DIFF, ...(staged ? ["--cached"] : [])];
    const names = await repository.read([...diff, "--name-only", "--no-renames", "-z", ...repository.pathspec]);
    const secrets = names.split("\0").filter((name) => name && context.roots.hides(join(repository.top, name)));
    const without = secrets.map((name) => `:(exclude,literal)${name}`);
    const patch = await repository.read([...diff, ...repository.pathspec, ...without]);
    const withheld = secrets.length > 0 ? `\nLeft out, as they may hold secrets: ${secrets.join(", ")}` : "";
    return { text: (patch + withheld).trimStart() || `No ${staged ? "staged" : "unstaged"} changes.` };
  },
});

const gitLog = defineTool({
  name: "git_log",
  description: "The latest commits.",
  effect: "read",
  input: z.object({ n: z.int().min(1).max(200).default(10), path }),
  async run({ n, path }, context) {
    const repository = await ReadOnlyRepository.at(path, context);
    const log = ["log", `--max-count=${n}`, "--format=%h %as %an: %s", "--ignore-missing", "HEAD"];
    return { text: (await repository.read([...log, ...repository.pathspec])) || "No commits." };
  },
});

const gitDivergence = defineTool({
  name: "git_divergence",
  description: "Compare HEAD with a branch (by default its upstream) and rehearse a merge. Changes nothing.",
  effect: "read",
  input: z.object({ against: revision.optional(), path }),
  async run({ against = "@{upstream}", path }, context) {
    const repository = await ReadOnlyRepository.at(path, context);
    const named = await repository.read(
      ["rev-parse", "--verify", "--quiet", "--end-of-options", `${against}^{commit}`],
      { allow: 128 },
    );
    if (!/^[0-9a-f]+$/.test(named)) throw new ToolError(`${against} is not a commit. Name a branch with against.`);

    const counts = await repository.read(["rev-list", "--left-right", "--count", `HEAD...${named}`]);
    const [ahead = 0, behind = 0] = counts.split("\t").map(Number);
    const conflicts = ahead && behind ? await conflictsWith(named, repository) : [];
    const summary = `${ahead} ahead, ${behind} behind`;
    return {
      text: `HEAD is ${summary} ${against}.\n${advice(ahead, behind, conflicts)}`,
      details: { summary, ahead, behind, conflicts },
    };
  },
});

export const GIT_READS = toolGroup({ needsLargeWindow: true }, [gitStatus, gitDiff, gitLog, gitDivergence]);

/** The merge's objects go to a folder of their own, so that the repository gains none. */
async function conflictsWith(commit: string, repository: ReadOnlyRepository): Promise<string[]> {
  const objects = await repository.read(["rev-parse", "--path-format=absolute", "--git-path", "objects"]);
  const scratch = await mkdtemp(join(tmpdir(), "outlast-merge-"));
  try {
    const env = { GIT_OBJECT_DIRECTORY: scratch, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects) };
    const merge = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", "HEAD", commit];
    const [tree, ...conflicts] = (await repository.read(merge, { allow: 1, env })).split("\0");
    if (!tree) throw new ToolError("Git could not rehearse the merge.");
    return conflicts.filter(Boolean);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

function advice(ahead: number, behind: number, conflicts: string[]): string {
  if (behind === 0) return "There is nothing to bring in.";
  if (ahead === 0) return "Recommended: fast-forward.";
  const own = plural(ahead, "commit");
  const facts = `A fast-forward is impossible. A rebase would rewrite ${own}, and a reset would drop ${own}.`;
  return conflicts.length === 0
    ? `${facts}\nA merge would be clean. Recommended: rebase if your commits are unpublished, or else merge.`
    : `${facts}\nA merge would conflict in: ${conflicts.join(", ")}\nRecommended: merge, to resolve each conflict once.`;
}
