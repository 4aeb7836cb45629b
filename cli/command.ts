import { Args, type Command, type Interfaces } from "@oclif/core";
import { MAX_TASK_LENGTH, printable, type Variables } from "#engine";
import { Outlast, type RunView } from "../lib/client/index.js";
import { Session } from "../lib/client/session.js";
import { type AttachOptions, attach } from "./attach.js";
import { BaseCommand } from "./base-command.js";
import type { ScreenOptions } from "./render/screen.js";

export const runArg = Args.string({ description: "An id, a unique prefix of one, or `last`.", required: true });

export const callArg = Args.string({ description: "The call that you read. By default, the one that waits now." });

/** A command that works through the client. */
export abstract class OutlastCommand extends BaseCommand {
  private client: Outlast | undefined;
  private cfg: string | undefined;

  protected override parse: Command["parse"] = async (options, argv) => {
    const parsed = await super.parse(options, argv);
    this.cfg = parsed.flags.cfg;
    return parsed;
  };

  /** Only after `parse`. */
  protected get variables(): Variables {
    return this.cfg ? { ...process.env, OUTLAST_HOME: this.cfg } : process.env;
  }

  /** Only after `parse`. */
  protected get outlast(): Outlast {
    this.client ??= new Outlast({
      env: this.variables,
      onNotice: (text) => this.notice(text),
      onProgress: this.onProgress,
    });
    return this.client;
  }

  protected newSession(): Session {
    return new Session(process.cwd(), this.variables, (text) => this.notice(text), this.onProgress);
  }

  private get onProgress(): Session["progress"] {
    return process.stderr.isTTY ? (line, stop) => this.progress(line, stop) : undefined;
  }

  /** From the environment, or else the configuration folder's `.env`. Only after `parse`. */
  protected setting(name: string): string | undefined {
    return this.newSession().environment().settings[name];
  }

  protected notice(text: string): void {
    process.stderr.write(`${printable(text)}\n`);
  }

  protected progress(line: string, _stop?: () => void): void {
    // It leaves room for the ^C that a terminal echoes.
    process.stderr.write(`\r\x1b[K${line.slice(0, (process.stderr.columns || 80) - 3)}`);
  }

  /** Warns when a run's status is running but the service is down. */
  protected noticeIfUnserved(runs: readonly RunView[]): void {
    // In a cluster, other machines may be working on it.
    if (runs.some(({ status, host }) => status === "running" && !host) && !this.outlast.service.status().running) {
      this.notice("The service is not running, so nothing is making progress. `outlast service start` carries on.");
    }
  }

  protected override async finally(): Promise<void> {
    await this.client?.close();
  }
}

export function textArg(description: string): Interfaces.Arg<string> {
  return Args.string({ description: `${description}, or - to read it from stdin.`, required: true });
}

/** `-` stands for standard input. Reading stops once it is too long to be accepted anyway. */
export async function textOrStdin(argument: string): Promise<string> {
  if (argument !== "-") return argument;
  let text = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    text += chunk;
    if (text.length > MAX_TASK_LENGTH) return text;
  }
  return text.trim();
}

export type FollowFlags = Pick<ScreenOptions, "full" | "plain"> & { detach?: boolean };

/** A command that starts or continues a run. */
export abstract class RunCommand extends OutlastCommand {
  /** Shows the run until it halts. With `--detach`, it only prints the id. */
  protected async follow(
    run: RunView,
    { detach, full, plain }: FollowFlags,
    options: AttachOptions = {},
  ): Promise<RunView> {
    if (detach) return this.output(run, ({ id }) => id);
    return attach(this.outlast, run, { quiet: this.jsonEnabled(), full, plain, ...options });
  }
}
