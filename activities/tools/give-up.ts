import { z } from "zod";
import { defineTool } from "./tool.js";

export const giveUp = defineTool({
  name: "give_up",
  description: "End the run as failed, because the task cannot be done.",
  effect: "note",
  input: z.object({ reason: z.string().trim().min(1).max(10_000).describe("What blocks you, and what would help") }),
  run: async ({ reason }) => ({
    text: "Recorded. If the conversation goes on, what blocked you may have changed.",
    details: { summary: "gave up" },
    events: [{ type: "gave_up", reason }],
  }),
});
