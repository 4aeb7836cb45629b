import { clip } from "#engine";
import type { Block } from "../../tui/blocks.js";
import { hang, safe, wrap } from "../../tui/text.js";

export const PROMPT = "»";
const MAX_CHARS = 20_000;

export interface PromptCell {
  code: string;
  output: string;
  state: "running" | "done" | "failed";
}

/** A carriage return starts its line again, as progress bars expect. A flood loses its middle. */
export function appendOutput(output: string, text: string): string {
  const lines = (output + text).replaceAll("\r\n", "\n").split("\n");
  const shown = lines.map((line) => line.slice(line.lastIndexOf("\r", line.length - 2) + 1));
  return clip(shown.join("\n"), MAX_CHARS);
}

export function cellBlock({ code, output, state }: PromptCell): Block {
  return {
    kind: "custom",
    text: `${code}\n${output}`.trimEnd(),
    draw(width, theme) {
      const { paint } = theme;
      const source = theme.highlight(safe(clip(code, MAX_CHARS)), "python");
      const printed = safe(output.replaceAll("\r", "")).trimEnd();
      const mark = paint(state === "failed" ? "red" : "green", `${PROMPT} `);
      return [
        ...hang(
          source.flatMap((line) => wrap(line, width - 2)),
          mark,
          "  ",
        ),
        ...(printed ? wrap(printed, width, "  ") : []),
        ...(state === "running" ? [paint("dim", "  …")] : []),
      ];
    },
  };
}
