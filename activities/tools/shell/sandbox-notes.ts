// Tells the model when the sandbox is the likely cause of a command's failure, and what it can do instead.
import type { CommandOutcome } from "../../../lib/system/command-files.js";
import { isSecret } from "../../../lib/system/secret-paths.js";
import { runSandboxProblem } from "../../sandbox/probe.js";
import type { ToolContext } from "../tool.js";

const REQUEST_FAILED = /\bE?403\b|forbidden|allowlist|proxy|tunnel|network|download|fetch|connect/i;
/** A covered file is a mount, and so is busy for whatever would remove or replace it. */
const DENIED = /Permission denied|EACCES|Operation not permitted|EPERM|resource busy|EBUSY/i;
const SERVICE_FAILED = /docker\.sock|connect to the Docker daemon|connect.* socket ["'](\/var)?\/run\//i;

interface Obstacle {
  matches(line: string): boolean;
  note(context: ToolContext): string;
}

/** The system gives no reason for a refusal but its error's text. The first that matches a line explains it. */
const OBSTACLES: Obstacle[] = [
  {
    matches: (line) => /could not (write|lock) config file|\.git\/hooks\/.*(Read-only|not permitted)/i.test(line),
    note: () =>
      "The sandbox keeps git's configuration and hooks read-only. Give a setting to one command with `git -c NAME=VALUE`.",
  },
  {
    matches: (line) => /gpg failed to sign|Couldn't load public key|unable to sign the tag/i.test(line),
    note: () =>
      "The sandbox hides the user's signing keys. If an unsigned commit will do, use `git -c commit.gpgsign=false commit`, and tell the user.",
  },
  {
    matches: (line) => DENIED.test(line) && line.split(/[\s'"`:]+/).some((word) => isSecret(word)),
    note: () => "The sandbox closes secret files. Do without it, or have the user pass a value with --pass-env.",
  },
  {
    matches: (line) => SERVICE_FAILED.test(line) || /^sudo: .*(privileges|uid|permitted)/i.test(line),
    note: () =>
      "The sandbox closes sudo and the machine's own services, such as Docker. Do without them, or tell the user that this needs --sandbox process.",
  },
  {
    matches: (line) => /Read-only file system|\bEROFS\b|Operation not permitted|\bEPERM\b/i.test(line),
    note: ({ run: { spec } }) =>
      `The sandbox may have refused that: commands can write only in ${[...spec.roots, "$TMPDIR"].join(", ")}, and cannot use the machine's sockets or devices. Point the program at one of those folders${spec.fixed_roots || spec.roots.length === 0 ? "" : ", or ask for another with add_root"}.`,
  },
  {
    matches: (line) =>
      /Could not resolve host|ENOTFOUND|EAI_AGAIN|ENETUNREACH|Network is unreachable|failure in name resolution/i.test(
        line,
      ),
    note: ({ run: { spec } }) =>
      spec.sandbox === "docker" || !canAskForHost(spec)
        ? "The sandbox has no network. Work with what is installed."
        : "The sandbox has no direct network. Only a program that honours HTTPS_PROXY or ALL_PROXY, as curl does, can reach an allowed host.",
  },
  {
    matches: (line) => /network (connectivity is|was) disabled/i.test(line),
    note: ({ run: { spec } }) =>
      `In the sandbox, uv is offline until a host is allowed.${canAskForHost(spec) ? " If the task needs one, ask with allow_host." : ""}`,
  },
  {
    // Python names no address, but only the loopback is there to refuse.
    matches: (line) =>
      /ECONNREFUSED|Connection refused/i.test(line) ||
      (/(Failed to|Couldn't) connect/i.test(line) && /localhost|127\.0\.0\.1|::1/.test(line)),
    note: ({ run: { spec } }) =>
      spec.sandbox === "docker"
        ? "Each command has a sandbox of its own, and reaches no server outside it, not even one from run_shell_bg. If this needs one, start it in the same command."
        : "The sandbox does not reach servers that run outside it, even on localhost. If this needs one, start it in the same command, or with run_shell_bg if you have that. To use their own, the user needs --sandbox process.",
  },
];

/** A fleet's agents and follow-ups have nobody to ask. */
function canAskForHost({ seat, about }: ToolContext["run"]["spec"]): boolean {
  return !seat && !about;
}

/** `output` is plain text. */
export async function sandboxNotes(context: ToolContext, outcome: CommandOutcome, output: string): Promise<string[]> {
  const failed = outcome.how === "timed-out" || (outcome.how === "exited" && outcome.code !== 0);
  const hosts = blockedNote(context, outcome.blocked ?? [], failed, output);
  const { sandbox } = context.run.spec;
  if (!failed || sandbox === "process") return hosts;

  const found = new Set(output.split("\n").flatMap((line) => OBSTACLES.find(({ matches }) => matches(line)) ?? []));
  // Where the sandbox does not work, the command ran unconfined, with a person's approval.
  if (found.size === 0 || (sandbox === "auto" && (await runSandboxProblem(context)))) return hosts;
  return [...hosts, ...[...found].map(({ note }) => note(context))];
}

/** Many programs check for updates in passing, and a call of `allow_host` holds the run until a person answers. */
function blockedNote({ run, call }: ToolContext, blocked: string[], failed: boolean, output: string): string[] {
  const isNamed = blocked.some((host) => output.includes(host));
  if (blocked.length === 0 || !(failed || isNamed)) return [];
  const isCause = failed && (isNamed || !output.trim() || REQUEST_FAILED.test(output));
  const remedy = call.startsWith("set-up")
    ? " If the set-up needs that, the user can start the run with --allow-host."
    : " If the task needs that, ask with allow_host.";
  const advice = isCause && canAskForHost(run.spec) ? remedy : "";
  return [`The sandbox blocked ${blocked.join(", ")}.${advice}`];
}
