import { z } from "zod";
import { ToolError } from "#engine";
import { isFolder } from "../../../lib/system/home.js";
import { defineTool, type ToolContext } from "../tool.js";

export const addRoot = defineTool({
  name: "add_root",
  description:
    "Ask the user to open another folder for reading and writing: the narrowest that the task needs. The run waits for their answer.",
  effect: "open-folder",
  input: z.object({ path: z.string().min(1) }),
  offered: ({ spec }) => !spec.fixed_roots,
  preview: async ({ path }, context) => `Open ${folderAt(path, context)} for reading and writing.`,
  async run({ path }, context) {
    const root = folderAt(path, context);
    return { text: `${root} is open.`, events: [{ type: "granted", root }] };
  },
});

function folderAt(path: string, { roots }: ToolContext): string {
  const real = roots.nonSecret(path);
  if (!isFolder(real)) throw new ToolError(`${path} is not a folder.`);
  return real;
}
