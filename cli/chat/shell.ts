import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { clip, plainOutput, plural, printable, UsageError, withoutPrompts } from "#engine";
import { signalProcess } from "../../lib/system/lock.js";
import type { Block } from "../tui/blocks.js";
import { hang, safe, wrap } from "../tui/text.js";
import type { Chat } from "./chat.js";

const MAX_OUTPUT_CHARS = 30_000;
const FOLDED_LINES = 40;
const GRACE_MS = 2000;
/** Both streams go in their order into one real pipe: Node's own are sockets, on which `> /dev/stderr` fails. */
const LAUNCHER = '{ "$0" -c "$1" 2>&1 3>&-; echo $? >&3; } | cat';

interface Progress {
  command: string;
  output: string;
  isCut: boolean;
  /** How it ended, once it has. */
  outcome?: string;
}

/** The command of a line such as `!git status`. A pasted log or Markdown image that begins with a ! is no command. */
export function shellLineIn(line: string): string | undefined {
  return /^!(?!\[\S)[^\n]*$/.test(line) ? line.slice(1).trim() : undefined;
}

/** Runs the user's own commands, with their rights and outside the sandbox. The output goes with their next message. */
export class Shell {
  running: { command: string; since: number; child: ChildProcess } | undefined;
  private folder: string | undefined;

  constructor(private readonly chat: Chat) {}

  async run(command: string): Promise<void> {
    if (!command) throw new UsageError("Type a command after the !, as in !git status.");
    const { blocks, screen, conversation, env } = this.chat;
    // In a session of its own it has no terminal, so it can neither take keys nor draw over the screen.
    const child = spawn("/bin/sh", ["-c", LAUNCHER, env.SHELL || "/bin/sh", command], {
      cwd: conversation.spec?.roots[0],
      env: withoutPrompts(env),
      detached: true,
      stdio: ["ignore", "pipe", "ignore", "pipe"],
    });
    await once(child, "spawn");
    const kill = (): void => signalGroup(child, "SIGKILL");
    process.once("exit", kill);
    this.running = { command, since: Date.now(), child };

    let progress: Progress = { command, output: "", isCut: false };
    let status = "";
    const replace = blocks.addChanging(shellBlock(progress));
    this.chat.changed();
    child.stdio[3]?.on("data", (chunk: Buffer) => (status += chunk));
    child.stdout?.setEncoding("utf8").on("data", (chunk: string) => {
      progress = withOutput(progress, chunk);
      replace(shellBlock(progress));
      screen.draw();
    });
    await once(child, "close");
    process.off("exit", kill);
    this.running = undefined;
    progress = { ...progress, outcome: status ? `exit ${status.trim()}` : "stopped" };
    replace(shellBlock(progress));
    this.attach(progress);
  }

  /** False if nothing runs. */
  interrupt(): boolean {
    const child = this.running?.child;
    if (!child) return false;
    signalGroup(child, "SIGTERM");
    setTimeout(() => this.running?.child === child && signalGroup(child, "SIGKILL"), GRACE_MS).unref();
    return true;
  }

  private attach({ command, output, isCut, outcome }: Progress): void {
    if (!this.folder) {
      const folder = mkdtempSync(join(tmpdir(), "outlast-shell-"));
      process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
      this.folder = folder;
    }
    const name = (command.match(/[\p{L}\p{N}]+/gu) ?? ["command"]).slice(0, 2).join("-").slice(0, 30);
    const path = join(mkdtempSync(join(this.folder, "n")), `${name}.out`);
    const printed = `${isCut ? "[earlier output cut]\n" : ""}${plainOutput(output).trimEnd()}`;
    writeFileSync(path, printable(`The user ran this in their own shell.\n$ ${command}\n${printed}\n[${outcome}]\n`));
    this.chat.attachments.add(path);
  }
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  if (pid) signalProcess(-pid, signal);
}

/** A flood keeps its end, from the start of a word, since half of a key would not be masked. */
function withOutput(progress: Progress, chunk: string): Progress {
  const output = progress.output + chunk;
  if (output.length <= MAX_OUTPUT_CHARS) return { ...progress, output };
  return { ...progress, output: output.slice(-MAX_OUTPUT_CHARS).replace(/^\S{0,500}/, ""), isCut: true };
}

function shellBlock({ command, output, isCut, outcome }: Progress): Block {
  return {
    kind: "custom",
    text: `${command}\n${output}`.trimEnd(),
    draw(width, { paint }, isOpen) {
      const printed = safe(plainOutput(output)).trimEnd();
      const lines = printed ? printed.split("\n") : [];
      const shown = isOpen ? lines : lines.slice(-FOLDED_LINES);
      const hidden = lines.length - shown.length;
      const above = hidden > 0 ? `… ${plural(hidden, "more line")}${isCut ? ", and a start that was cut" : ""}` : "";
      const before = above || (isCut ? "… its start was cut" : "");
      const hasFailed = outcome !== undefined && outcome !== "exit 0";
      return [
        ...wrap(paint("bold", safe(clip(command, MAX_OUTPUT_CHARS))), width, paint("cyan", "$ ")),
        ...hang(
          [
            ...(before ? [paint("dim", before)] : []),
            ...shown.flatMap((line) => wrap(line, width - 2)),
            ...(hasFailed ? [paint("red", outcome)] : outcome && !printed ? [paint("dim", "no output")] : []),
          ],
          "  ",
        ),
      ];
    },
  };
}
