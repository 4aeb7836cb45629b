import { z } from "zod";
import { ToolError } from "#engine";
import { defineFileEdit } from "./rewrite.js";
import { inStyleOf } from "./splice.js";

export const createFile = defineFileEdit({
  name: "create_file",
  description: "Create a file, with any folders that it needs, or replace the whole of one.",
  input: z.object({ path: z.string().min(1), text: z.string().optional().describe("The whole content") }),
  change(source, { path, text }, { isStale }) {
    if (text === undefined) {
      if (source === undefined) return "";
      throw new ToolError(`Nothing was written: ${path} exists, and \`text\` is missing. Only "" empties a file.`);
    }
    if (isStale && text !== source)
      throw new ToolError(
        `Nothing was written: your view of ${path} is stale, as it has changed since you last saw it. Read it to its end with view_file, and keep that change, or edit a part with replace_text.`,
      );
    return inStyleOf(source, text);
  },
});
