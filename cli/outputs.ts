import { codeOf } from "#engine";
import { FAILED } from "./exit-codes.js";

let leave: () => void = () => process.exit();

/** Ends the command, and not its run, once its output can no longer be written. */
export function watchOutputs(): void {
  // oclif's own listener throws, with a stack trace.
  process.stdout.removeAllListeners("error");
  process.stdout.on("error", (error) => {
    // A reader that has gone away, as `head` does, is not an error.
    if (codeOf(error) !== "EPIPE") {
      process.stderr.write(`outlast: The output could not be written: ${error.message}.\n`);
      process.exitCode = FAILED;
    }
    leave();
  });
  process.stderr.on("error", () => leave());
}

/** For a command that must clean up before it ends. */
export function onOutputLost(instead: () => void): void {
  leave = instead;
}
