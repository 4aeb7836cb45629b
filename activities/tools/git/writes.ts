import { resolve } from "node:path";
import { z } from "zod";
import { shellWord } from "#engine";
import { type CommandRequest, execute, shell } from "../../sandbox/execute.js";
import { commandResult, folderFor, previewCommand } from "../shell/run-shell.js";
import { defineTool, type Tool, type ToolContext } from "../tool.js";
import { gitText, ReadOnlyRepository, revision, withoutRepository } from "./repository.js";

/** A hook may run a whole test suite. */
const TIMEOUT_S = 600;

const path = z.string().optional().describe("The repository's folder");

type Words = Array<string | false | undefined>;
type Paths = { path?: string; paths?: string[] };

/**
 * A git write is one command on the runner, so its hooks are confined and a crash never runs them twice. The text that
 * runs is the text that a person approves and that `--allow` matches.
 */
function defineGitWrite<Input extends z.ZodObject & z.ZodType<Paths>>({
  steps,
  fetches,
  ...tool
}: Pick<Tool<Input>, "name" | "description" | "input"> &
  Pick<CommandRequest, "fetches"> & { steps(args: z.output<Input>): Words[] }): Tool<Input> {
  const line = (words: Words): string => ["git", ...words.flatMap((word) => (word ? shellWord(word) : []))].join(" ");
  const command = (args: z.output<Input>): string => steps(args).map(line).join(" && ");
  return defineTool({
    ...tool,
    effect: "command",
    needsLargeWindow: true,
    command,
    cwd: ({ path }) => path,
    async preview(args, context) {
      await requireWritable(args, context);
      return previewCommand({ command: command(args), cwd: args.path }, context);
    },
    async run(args, context) {
      if (!context.earlier) await requireWritable(args, context);
      const request = {
        argv: shell(command(args)),
        cwd: folderFor(args.path, context),
        timeoutMs: TIMEOUT_S * 1000,
        fetches,
      };
      return commandResult(
        context,
        await execute({ ...context, env: withoutRepository(context.env) }, request),
        TIMEOUT_S,
      );
    },
  });
}

async function requireWritable({ path, paths = [] }: Paths, context: ToolContext): Promise<void> {
  const folder = folderFor(path, context);
  context.roots.writable((await ReadOnlyRepository.at(path, context)).top);
  for (const name of paths) context.roots.writable(resolve(folder, name));
}

export const gitCommit = defineGitWrite({
  name: "git_commit",
  description: "Commit these paths, new files too, or without paths what is staged.",
  input: z.object({
    message: gitText.min(1),
    paths: z.array(gitText.min(1)).max(200).optional(),
    amend: z.boolean().optional(),
    path,
  }),
  steps({ message, paths = [], amend }) {
    const literal = paths.map((name) => `:(literal)${name}`);
    const commit = ["commit", amend && "--amend", `--message=${message}`];
    if (paths.length === 0) return [commit];
    return [
      ["add", "--", ...literal],
      [...commit, "--", ...literal],
    ];
  },
});

export const gitCheckout = defineGitWrite({
  name: "git_checkout",
  description: "Switch to a branch, or create it. Uncommitted work is never overwritten.",
  input: z.object({ branch: revision, create: z.boolean().optional(), path }),
  steps: ({ branch, create }) => [["switch", create && "--create", branch]],
});

export const gitStash = defineGitWrite({
  name: "git_stash",
  description: "Stash changes to tracked files, or pop, apply or drop the latest stash.",
  input: z.object({
    action: z.enum(["push", "pop", "apply", "drop"]).default("push"),
    message: gitText.optional(),
    path,
  }),
  steps: ({ action, message }) => [["stash", action, action === "push" && message && `--message=${message}`]],
});

export const gitRemote = defineGitWrite({
  name: "git_remote",
  fetches: true,
  description: "Fetch, pull (fast-forward only) or push. publish pushes a new branch to origin.",
  input: z.object({ op: z.enum(["fetch", "pull", "push"]).default("fetch"), publish: z.boolean().optional(), path }),
  steps({ op, publish }) {
    if (op === "pull") return [["pull", "--ff-only", "--no-rebase"]];
    return [op === "push" && publish ? ["push", "--set-upstream", "origin", "HEAD"] : [op]];
  },
});
