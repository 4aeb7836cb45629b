// Only the definitions load at start-up. Each tool imports its implementation when it is called.
import { z } from "zod";
import type { Run } from "#engine";
import { OUTSIDE_MODEL } from "../../../lib/kinds/fleet/members.js";
import { defineTool, searchText, toolGroup } from "../tool.js";

const MAX_NOTE_LENGTH = 200_000;

const memory = () => import("./memory.js");
const offered = ({ spec }: Run): boolean => spec.vault !== undefined;
const name = z.string().trim().min(1).max(200);

const memorySearch = defineTool({
  name: "memory_search",
  description:
    "Search the vault, which holds the pages read and the notes made in this and earlier runs. Look here before the web.",
  effect: "recall",
  input: z.object({ query: searchText, limit: z.int().min(1).max(30).default(8) }),
  run: async (args, context) => (await memory()).searchVault(args, context),
});

const memoryRead = defineTool({
  name: "memory_read",
  description: "With no ref, list the vault's documents. With a document's id, its headings. With id#n, that section.",
  effect: "recall",
  input: z.object({
    ref: z.string().trim().max(200).optional(),
    offset: z.int().min(0).default(0).describe("Where to start in a list"),
  }),
  run: async (args, context) => (await memory()).readVault(args, context),
});

const remember = defineTool({
  name: "remember",
  description: "Keep a note in the vault for later runs: a fact that took work to find, or what the user prefers.",
  effect: "note",
  // A key replaces a note, which a run that may change nothing must not do.
  offered: (run) => offered(run) && !run.spec.read_only,
  input: z.object({
    text: z.string().trim().min(1).max(MAX_NOTE_LENGTH).describe("Markdown"),
    title: name.optional(),
    tags: z.array(name).max(20).default([]),
    key: name.optional().describe("A later note with the same key replaces this one"),
  }),
  run: async (note, context) => (await memory()).remember(note, context),
});

const memoryForget = defineTool({
  name: "memory_forget",
  description: "Delete a document from the vault.",
  effect: "erase",
  input: z.object({ doc_id: name }),
  preview: async ({ doc_id }, context) => (await memory()).previewForget(doc_id, context),
  run: async ({ doc_id }, context) => (await memory()).forget(doc_id, context),
});

const askMemory = defineTool({
  name: "ask_memory",
  description: "Have another model answer a question from the vault, with citations and without personal data.",
  effect: "watch",
  needsLargeWindow: true,
  offered: (run) => offered(run) && run.spec.model !== OUTSIDE_MODEL,
  input: z.object({
    question: searchText,
    document: name.optional().describe("Only from the document with this id"),
    instruction: z.string().max(2000).optional().describe("How to answer"),
  }),
  run: async (args, context) => (await import("./ask.js")).askVault(args, context),
});

const research = defineTool({
  name: "research",
  description: "Search the web, keep the top pages in the vault, and get their best passages with citations.",
  effect: "browse",
  needsLargeWindow: true,
  offered: (run) => offered(run) && Boolean(run.spec.search),
  input: z.object({ query: searchText }),
  run: async ({ query }, context) => (await import("./research.js")).research(query, context),
});

const tools = [memorySearch, memoryRead, remember, memoryForget, askMemory, research];
export const VAULT_TOOLS = toolGroup({ offered, enabledByFlag: true }, tools);
