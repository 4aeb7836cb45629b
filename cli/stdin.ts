import { Args, type Interfaces } from "@oclif/core";
import { MAX_TASK_LENGTH } from "../lib/engine/spec.js";

export function textArg(description: string): Interfaces.Arg<string> {
  return Args.string({ description: `${description}, or - to read it from stdin.`, required: true, ignoreStdin: true });
}

/** `-` stands for standard input. Reading stops once it is too long to be accepted anyway. */
export async function textOrStdin(argument: string): Promise<string> {
  if (argument !== "-") return argument;
  let text = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    text += chunk;
    if (text.length > MAX_TASK_LENGTH) return text;
  }
  return text.trim();
}
