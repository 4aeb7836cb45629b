// Only the definitions load at start-up. Each tool imports its implementation when it is called.
import { z } from "zod";
import type { Run } from "#engine";
import { defineTool, toolGroup } from "../tool.js";

const offered = ({ spec }: Run): boolean => Boolean(spec.apis);
const short = z.string().trim().min(1).max(4000);
const name = z.string().trim().min(1).max(100).optional();
const which = name.describe("Which specification, if several are loaded");

const apiLoad = defineTool({
  name: "api_load",
  description: "Load an OpenAPI, Azure or Google Discovery document, so that its operations can be listed and called.",
  // Not a read, so that the calls after it in a reply wait for it.
  effect: "watch",
  input: z.object({
    src: short.describe("The address or path of the JSON or YAML"),
    name: name.describe("What to call it. By default, from its title"),
    base_url: short.optional().describe("In place of the server that it names"),
  }),
  // Under --no-web, only an allowed host is reached, whoever approves.
  addresses: ({ src }, { run }) => (run.spec.web ? [src] : []),
  run: async (args, context) => (await import("./load.js")).loadSpecification(args, context),
});

const apiOps = defineTool({
  name: "api_ops",
  description: "List a loaded specification's operations. Match an operation's id to see its parameters.",
  effect: "recall",
  input: z.object({
    group: z.string().trim().max(200).optional(),
    name: which,
    match: z.string().trim().max(1000).optional().describe("Words of the id, path or summary"),
    offset: z.int().min(0).default(0),
  }),
  run: async (args, context) => (await import("./listing.js")).listOperations(args, context),
});

const apiCall = defineTool({
  name: "api_call",
  description: "Call an operation. The user's credentials are added for you. One that is not a read needs approval.",
  effect: "external",
  input: z.object({
    operation: short.describe("Its id"),
    name: which,
    params: z.record(z.string(), z.unknown()).default({}).describe("By name. The request's body goes under body"),
  }),
  prepare: async (args, context) => (await import("./call.js")).prepareApiCall(args, context),
  run: async (args, context) => (await (await import("./call.js")).prepareApiCall(args, context)).run(args, context),
});

export const API_TOOLS = toolGroup({ offered, enabledByFlag: true }, [apiLoad, apiOps, apiCall]);
