import { Command, Flags } from "@oclif/core";

export abstract class BaseCommand extends Command {
  static override enableJsonFlag = true;
  static override baseFlags = {
    cfg: Flags.string({
      description: "Keep everything under this folder, as OUTLAST_HOME does.",
      helpValue: "DIR",
      helpGroup: "GLOBAL",
    }),
  };

  /** oclif's own cuts the whole text into tokens to colour, which is wasted on a long journal. */
  protected override logJson(json: unknown): void {
    process.stdout.write(`${JSON.stringify(json, null, 2)}\n`);
  }

  /** Under `--json`, oclif would print the error itself. `main` reports every failure in one way. */
  protected override async catch(error: Error): Promise<void> {
    throw error;
  }
}
