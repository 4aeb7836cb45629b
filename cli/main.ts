import { flush, run, settings } from "@oclif/core";
import { messageOf, OutlastError, oneLine, printable, UsageError } from "#engine";
import { PACKAGE_ROOT } from "../lib/system/installation.js";
import { FAILED, WRONG_USAGE } from "./exit-codes.js";
import { watchOutputs } from "./outputs.js";
import { hasTerminal } from "./render/text.js";

export async function main(argv: string[]): Promise<void> {
  settings.enableAutoTranspile = false;
  watchOutputs();
  try {
    await run(await withCommand(argv), PACKAGE_ROOT);
  } catch (error) {
    await reportFailure(error, argv.includes("--json"));
  }
  await flush();
}

async function withCommand(argv: string[]): Promise<string[]> {
  const [first = "", ...rest] = argv;
  if (first === "help") return [...rest, "--help"];
  if (/^[a-z]+$/.test(first)) return argv;
  if (argv.length > 0 && (await import("./arguments.js")).isTask(argv)) return ["run", ...argv];
  return isChat(argv) ? ["chat", ...argv] : argv;
}

/** With no command and no terminal, oclif prints help. */
function isChat([first]: string[]): boolean {
  if (first === "--kernels") return true;
  return hasTerminal() && (first === undefined || (first.startsWith("-") && !/^(-h|--help|--version)$/.test(first)));
}

/** Every failure of every command ends here: one line on stderr, one value on stdout with `--json`, and an exit code. */
async function reportFailure(error: unknown, json: boolean): Promise<void> {
  const fromOclif = error instanceof Error && "oclif" in error;
  const usage = error instanceof UsageError || fromOclif;
  const message = fromOclif ? await rewordOclif(error) : messageOf(error);

  process.stderr.write(`outlast: ${printable(message)}\n`);
  if (process.env.OUTLAST_DEBUG && !(error instanceof OutlastError)) console.error(error);
  if (json)
    process.stdout.write(`${JSON.stringify({ error: { kind: usage ? "usage" : "failure", message } }, null, 2)}\n`);
  // A command for which 1 is a verdict has set another code for its failures.
  process.exitCode = usage ? WRONG_USAGE : process.exitCode || FAILED;
}

/** oclif's message, on one line and with its fix. */
async function rewordOclif({
  message,
  args = [],
}: Error & { args?: Array<{ name: string; description?: string }> }): Promise<string> {
  if (/^Missing \d+ required arg/.test(message))
    return `${args.map(({ name, description }) => `Missing ${name.toUpperCase()}: ${description}`).join(" ")} (see --help)`;
  const [, command] = /^command (.*) not found$/is.exec(message) ?? [];
  if (command?.startsWith("-")) return `Name a command before ${oneLine(command, 80)}. \`outlast --help\` lists them.`;
  if (command) return (await import("./arguments.js")).noSuchCommand(command.replaceAll(":", " "));
  return oneLine(message.replace("See more help with --help", "(see --help)"), 500);
}
