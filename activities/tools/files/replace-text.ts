import { z } from "zod";
import { ToolError } from "#engine";
import { nearMiss } from "./near-miss.js";
import { defineFileEdit } from "./rewrite.js";
import type { Splice } from "./splice.js";
import { applySplices, plainText } from "./splice.js";
import { throwNoSuchFile } from "./text-file.js";

const MAX_PLACES = 10;

export const textEdits = z
  .array(z.object({ oldText: z.string().min(1), newText: z.string(), replaceAll: z.boolean().optional() }))
  .min(1);

export const replaceText = defineFileEdit({
  name: "replace_text",
  description:
    "Replace exact text in a file. Each oldText must occur once in the file as it is now, unless replaceAll is set. All the edits apply, or none.",
  input: z.object({ path: z.string().min(1), edits: textEdits }),
  change: (source, { path, edits }) =>
    applyTextEdits(source ?? throwNoSuchFile(path), edits, path, "View the file, and copy the text without NUMBER|."),
});

/** `place` names the source in errors, and `advice` says what to do when nothing is like an `oldText`. */
export function applyTextEdits(
  source: string,
  edits: z.output<typeof textEdits>,
  place: string,
  advice: string,
): string {
  const plain = plainText(source);
  const splices = edits.flatMap(({ oldText, newText, replaceAll }, index): Splice[] => {
    const old = plainText(oldText) || oldText;
    // Matches that overlap are ambiguous too, but only one of them can be replaced.
    const found = offsetsOf(plain, old, replaceAll ? old.length : 1);
    const which = `Nothing was changed: the oldText of edit ${index + 1}`;
    if (found.length === 0) {
      const isChained = edits.slice(0, index).some((earlier) => plainText(earlier.newText).includes(old));
      const hint = isChained
        ? "Each edit is matched before any is applied, so make the two one."
        : nearMiss(plain, old);
      throw new ToolError(`${which} is not in ${place}. ${hint ?? advice}`);
    }
    if (found.length > 1 && !replaceAll) {
      const lines = found.slice(0, MAX_PLACES).map((at) => plain.slice(0, at).split("\n").length);
      const more = found.length > MAX_PLACES ? ` and ${found.length - MAX_PLACES} more` : "";
      throw new ToolError(
        `${which} is in ${place} more than once, at lines ${lines.join(", ")}${more}. Add lines around it, or set replaceAll.`,
      );
    }
    return found.map((from) => ({ from, to: from + old.length, text: plainText(newText) }));
  });
  return applySplices(source, splices);
}

function offsetsOf(text: string, sought: string, step: number): number[] {
  const offsets: number[] = [];
  for (let at = text.indexOf(sought); at >= 0; at = text.indexOf(sought, at + step)) offsets.push(at);
  return offsets;
}
