import { messageOf, OutlastError, UsageError } from "../lib/engine/errors.js";
import { oneLine, printable } from "../lib/engine/text.js";
import { FAILED, WRONG_USAGE } from "./exit-codes.js";

/** Every failure of every command ends here: one line on stderr, one value on stdout with `--json`, and an exit code. */
export function reportFailure(error: unknown, json: boolean): void {
  const fromOclif = error instanceof Error && "oclif" in error;
  const usage = error instanceof UsageError || fromOclif;
  const message = fromOclif ? reworded(error) : messageOf(error);

  process.stderr.write(`outlast: ${printable(message)}\n`);
  if (process.env.OUTLAST_DEBUG && !(error instanceof OutlastError)) console.error(error);
  if (json)
    process.stdout.write(`${JSON.stringify({ error: { kind: usage ? "usage" : "failure", message } }, null, 2)}\n`);
  // A command for which 1 is a verdict has set another code for its failures.
  process.exitCode = usage ? WRONG_USAGE : process.exitCode || FAILED;
}

/** oclif's message, on one line and with its mend. */
function reworded({ message, args = [] }: Error & { args?: Array<{ name: string; description?: string }> }): string {
  if (/^Missing \d+ required arg/.test(message))
    return `${args.map(({ name, description }) => `Missing ${name.toUpperCase()}: ${description}`).join(" ")} (see --help)`;
  const [, command] = /^command (.*) not found$/is.exec(message) ?? [];
  if (command?.startsWith("-")) return `Name a command before ${oneLine(command, 80)}. \`outlast --help\` lists them.`;
  if (command)
    return `There is no command "${oneLine(command.replaceAll(":", " "), 80)}". \`outlast --help\` lists them.`;
  return oneLine(message.replace("See more help with --help", "(see --help)"), 500);
}
