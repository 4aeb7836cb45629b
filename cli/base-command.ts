import { Command, Flags } from "@oclif/core";
import { type Paint, paintFor } from "./render/text.js";

export abstract class BaseCommand extends Command {
  static override enableJsonFlag = true;
  static override baseFlags = {
    cfg: Flags.string({
      description: "Keep everything under this folder, as OUTLAST_HOME does.",
      helpValue: "DIR",
      helpGroup: "GLOBAL",
    }),
  };

  protected readonly paint: Paint = paintFor(process.stdout);

  /** oclif would fill a missing argument from stdin. Here only `-` reads it. */
  protected override init(): Promise<unknown> {
    for (const arg of Object.values(this.ctor.args)) arg.ignoreStdin = true;
    return super.init();
  }

  /** Prints the result as text, and returns it for `--json`. */
  protected output<Result>(result: Result, format: (result: Result, paint: Paint) => string): Result {
    this.log(format(result, this.paint));
    return result;
  }

  /** oclif's own cuts the whole text into tokens to colour, which is wasted on a long journal. */
  protected override logJson(json: unknown): void {
    process.stdout.write(`${JSON.stringify(json, null, 2)}\n`);
  }

  /** Under `--json`, oclif would print the error itself. `main` reports every failure in one way. */
  protected override async catch(error: Error): Promise<void> {
    throw error;
  }
}
