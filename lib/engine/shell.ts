/** `text` as one word of a POSIX shell's command. It holds no escape, so `--allow` patterns can still be matched against it. */
export function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`;
}

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: these are what is removed
const TO_FIRST_COLUMN = /\x1b\[[01]?G/g;
const ESCAPE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])?/g;
const OVERSTRUCK = /[^\n\x08]\x08/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: as above

/** A command's output without colours or other escape codes, and with only the last state of a line that was redrawn. */
export function plainOutput(output: string): string {
  const lines = output.replace(TO_FIRST_COLUMN, "\r").replace(ESCAPE, "").replace(OVERSTRUCK, "").split("\n");
  return lines
    .map((line) => line.split("\r").findLast((state) => state.trim()) ?? line.replaceAll("\r", ""))
    .join("\n");
}
