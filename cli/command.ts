import { Args, type Command } from "@oclif/core";
import { Outlast, type RunView } from "../lib/client/index.js";
import { Session } from "../lib/client/session.js";
import type { Variables } from "../lib/engine/models.js";
import { printable } from "../lib/engine/text.js";
import { BaseCommand } from "./base-command.js";
import { type Paint, paintFor } from "./render/style.js";

export const runArg = Args.string({
  description: "An id, a unique prefix of one, or `last`.",
  required: true,
  ignoreStdin: true,
});

export const callArg = Args.string({ description: "Which call, when several are waiting.", ignoreStdin: true });

/** A command that works through the client. */
export abstract class OutlastCommand extends BaseCommand {
  private client: Outlast | undefined;
  private cfg: string | undefined;

  protected override parse: Command["parse"] = async (options, argv) => {
    const parsed = await super.parse(options, argv);
    this.cfg = parsed.flags.cfg;
    return parsed;
  };

  protected readonly paint: Paint = paintFor(process.stdout);

  /** Only after `parse`. */
  protected get variables(): Variables {
    return this.cfg ? { ...process.env, OUTLAST_HOME: this.cfg } : process.env;
  }

  /** Only after `parse`. */
  protected get outlast(): Outlast {
    this.client ??= new Outlast({
      env: this.variables,
      onNotice: (text) => this.notice(text),
    });
    return this.client;
  }

  /** From the environment, or else the configuration folder's `.env`. Only after `parse`. */
  protected setting(name: string): string | undefined {
    return new Session(process.cwd(), this.variables, (text) => this.notice(text)).environment().settings[name];
  }

  protected notice(text: string): void {
    process.stderr.write(`${printable(text)}\n`);
  }

  /** Says so when a run that looks busy has no service to work on it. */
  protected noticeIfUnserved(runs: readonly RunView[]): void {
    // In a cluster, other machines may be at work on it.
    if (runs.some(({ status, host }) => status === "running" && !host) && !this.outlast.service.status().running) {
      this.notice("The service is not running, so nothing is making progress. `outlast service start` carries on.");
    }
  }

  protected override async finally(): Promise<void> {
    await this.client?.close();
  }
}
