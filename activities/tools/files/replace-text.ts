import { z } from "zod";
import { ToolError } from "#engine";
import { defineFileEdit } from "./rewrite.js";
import { applySplices, plainText, type Splice } from "./splice.js";
import { throwNoSuchFile } from "./text-file.js";

export const textEdits = z.array(z.object({ oldText: z.string().min(1), newText: z.string() })).min(1);

export const replaceText = defineFileEdit({
  name: "replace_text",
  description:
    "Replace exact text in a file. Each oldText must occur exactly once in the file as it is now. All the edits apply, or none.",
  input: z.object({ path: z.string().min(1), edits: textEdits }),
  change: (source, { path, edits }) =>
    applyTextEdits(
      source ?? throwNoSuchFile(path),
      edits,
      path,
      "View the file, and copy the text without NUMBER|HASH|.",
    ),
});

/** `place` names the source in errors, and `advice` says what to do when an `oldText` is not found. */
export function applyTextEdits(
  source: string,
  edits: z.output<typeof textEdits>,
  place: string,
  advice: string,
): string {
  const plain = plainText(source);
  const splices = edits.map(({ oldText, newText }, index): Splice => {
    const old = plainText(oldText);
    const from = plain.indexOf(old);
    const which = `Nothing was changed: the oldText of edit ${index + 1}`;
    if (from < 0) throw new ToolError(`${which} is not in ${place}. ${advice}`);
    if (plain.includes(old, from + 1))
      throw new ToolError(`${which} is in ${place} more than once. Add lines around it.`);
    return { from, to: from + old.length, text: plainText(newText) };
  });
  return applySplices(source, splices);
}
