import { flush, run, settings } from "@oclif/core";
import { PACKAGE_ROOT } from "../lib/system/installation.js";
import { reportFailure } from "./failure.js";
import { watchOutputs } from "./outputs.js";
import { hasTerminal } from "./render/style.js";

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
