import { createInterface } from "node:readline";

/** The prompt is on stderr, so stdout may be a pipe. */
export function canPrompt(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** Reads one line that is not blank, or prints `hint` if the input ends. Returns a function that takes the prompt back. */
export function promptForLine(prompt: string, hint: string, onLine: (line: string) => void): () => void {
  const reader = createInterface({ input: process.stdin, output: process.stderr, prompt });
  let state: "draining" | "asking" | "answered" | "closed" = "draining";
  let withdrawn = false;
  reader.on("SIGINT", () => process.emit("SIGINT"));
  reader.on("close", () => {
    if (state === "answered") return;
    state = "closed";
    // Ctrl-D is no answer, and neither is a terminal that has gone.
    process.stderr.write(withdrawn ? "\n" : `\n${hint}\n`);
  });
  reader.on("line", (line) => {
    if (state !== "asking") return;
    if (!line.trim()) return reader.prompt();
    state = "answered";
    reader.close();
    onLine(line.trim());
  });
  // What was typed before the question appeared cannot be an answer to it. One poll for input reads it all.
  setImmediate(setImmediate, () => {
    if (state !== "draining") return;
    state = "asking";
    reader.write("", { ctrl: true, name: "u" });
    reader.prompt();
  });
  return () => {
    withdrawn = true;
    reader.close();
  };
}
