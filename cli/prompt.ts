import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import type { PromptState } from "./render/screen.js";

/** The prompt is on stderr, so stdout may be a pipe. */
export function canPrompt(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** For a prompt that a screen draws. */
interface Drawn {
  draw(state: PromptState | undefined): void;
  /** Called, in place of printing the hint, if the input ends. */
  onEnd(): void;
}

/** Reads one line that is not blank, or prints `hint` if the input ends. Returns a function that takes the prompt back. */
export function promptForLine(prompt: string, hint: string, onLine: (line: string) => void, drawn?: Drawn): () => void {
  const draw = drawn?.draw;
  // Readline writes at every key, which is the moment to draw.
  const echo = (_chunk: unknown, _encoding: string, done: () => void): void => {
    queueMicrotask(() => state === "asking" && draw?.({ prompt, line: reader.line, cursor: reader.cursor }));
    done();
  };
  const output = draw ? { output: new Writable({ write: echo }), terminal: true } : { output: process.stderr };
  const reader = createInterface({ input: process.stdin, prompt, ...output });
  let state: "draining" | "asking" | "answered" | "closed" = "draining";
  let withdrawn = false;
  reader.on("SIGINT", () => process.emit("SIGINT"));
  reader.on("close", () => {
    draw?.(undefined);
    if (state === "answered") return;
    state = "closed";
    // Ctrl-D is no answer, and neither is a terminal that has gone.
    if (!drawn) process.stderr.write(withdrawn ? "\n" : `\n${hint}\n`);
    else if (!withdrawn) drawn.onEnd();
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
