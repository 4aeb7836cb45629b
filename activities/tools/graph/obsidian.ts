import { z } from "zod";
import { plural } from "../../../lib/engine/text.js";
import { searchText } from "../tool.js";
import { type GraphTool, graphTool } from "./graph-tool.js";

/** An Obsidian vault is for people, so offering these to a run would only cost tokens. */
const offered = (): boolean => false;

const generateVault = graphTool({
  name: "generate_obsidian_vault",
  description: "Write the code graph, its branch layers and its decisions as an Obsidian vault, and say where.",
  input: z.object({ branches: z.array(searchText).max(100).optional(), include_decisions: z.boolean().default(true) }),
  offered,
  async read({ branches, include_decisions }, visible) {
    const { vaultLine, writeVault } = await import("../../../lib/graph/obsidian/vault.js");
    return vaultLine(await writeVault(await visible.graph(), { branches, decisions: include_decisions }));
  },
});

const vaultStatus = graphTool({
  name: "obsidian_status",
  description: "Where the Obsidian vault is, and how many generated notes it has.",
  input: z.object({}),
  offered,
  async read(_, visible) {
    const { vaultOf } = await import("../../../lib/graph/obsidian/vault.js");
    const { ownNotes } = await import("../../../lib/graph/obsidian/files.js");
    const path = vaultOf(await visible.graph());
    return `${path} has ${plural(ownNotes(path).length, "generated note")}.`;
  },
});

export const OBSIDIAN_TOOLS: readonly GraphTool[] = [{ ...generateVault, effect: "record" }, vaultStatus];
