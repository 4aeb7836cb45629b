import { Command } from "@oclif/core";

export abstract class BaseCommand extends Command {
  static override enableJsonFlag = true;

  /** oclif's own cuts the whole text into tokens to colour, which is wasted on a long journal. */
  protected override logJson(json: unknown): void {
    process.stdout.write(`${JSON.stringify(json, null, 2)}\n`);
  }

  /** Under `--json`, oclif would print the error itself. `main` reports every failure in one way. */
  protected override async catch(error: Error): Promise<void> {
    throw error;
  }
}
