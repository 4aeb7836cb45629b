import { z } from "zod";
import { hostSchema } from "#engine";
import { defineTool } from "../tool.js";

export const allowHost = defineTool({
  name: "allow_host",
  description:
    "Ask the user to let commands reach a host that the sandbox has blocked. The run waits for their answer.",
  effect: "open-network",
  input: z.object({ host: hostSchema }),
  offered: ({ spec }) => spec.sandbox === "auto" || spec.sandbox === "os",
  preview: async ({ host }) => `Let commands reach ${host}.`,
  run: async ({ host }) => ({ text: `Commands may now reach ${host}.`, events: [{ type: "granted", host }] }),
});
