import { flush, run, settings } from "@oclif/core";
import { messageOf, OutlastError, oneLine, printable, UsageError } from "#engine";
import { PACKAGE_ROOT } from "../lib/system/installation.js";
import { FAILED, WRONG_USAGE } from "./exit-codes.js";
import { watchOutputs } from "./outputs.js";
import { hasTerminal } from "./render/text.js";

export async function main(argv: string[]): Promise<void> {
  settings.enableAutoTranspile = false;
  watchOutputs();
  const args = argv[0] === "help" ? [...argv.slice(1), "--help"] : isChat(argv) ? ["chat", ...argv] : argv;
  try {
    await run(args, PACKAGE_ROOT);
  } catch (error) {
    reportFailure(error, argv.includes("--json"));
  }
  await flush();
}

/** With no command and no terminal, oclif prints help. */
function isChat([first]: string[]): boolean {
  if (first === "--kernels") return true;
  return hasTerminal() && (first === undefined || (first.startsWith("-") && !/^(-h|--help|--version)$/.test(first)));
}

/** Every failure of every command ends here: one line on stderr, one value on stdout with `--json`, and an exit code. */
function reportFailure(error: unknown, json: boolean): void {
  const fromOclif = error instanceof Error && "oclif" in error;
  const usage = error instanceof UsageError || fromOclif;
  const message = fromOclif ? rewordOclif(error) : messageOf(error);

  process.stderr.write(`outlast: ${printable(message)}\n`);
  if (process.env.OUTLAST_DEBUG && !(error instanceof OutlastError)) console.error(error);
  if (json)
    process.stdout.write(`${JSON.stringify({ error: { kind: usage ? "usage" : "failure", message } }, null, 2)}\n`);
  // A command for which 1 is a verdict has set another code for its failures.
  process.exitCode = usage ? WRONG_USAGE : process.exitCode || FAILED;
}

/** oclif's message, on one line and with its fix. */
function rewordOclif({ message, args = [] }: Error & { args?: Array<{ name: string; description?: string }> }): string {
  if (/^Missing \d+ required arg/.test(message))
    return `${args.map(({ name, description }) => `Missing ${name.toUpperCase()}: ${description}`).join(" ")} (see --help)`;
  const [, command] = /^command (.*) not found$/is.exec(message) ?? [];
  if (command?.startsWith("-")) return `Name a command before ${oneLine(command, 80)}. \`outlast --help\` lists them.`;
  if (command)
    return `There is no command "${oneLine(command.replaceAll(":", " "), 80)}". \`outlast --help\` lists them.`;
  return oneLine(message.replace("See more help with --help", "(see --help)"), 500);
}
