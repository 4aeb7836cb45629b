import { z } from "zod";

const scalar = z.union([z.string(), z.number(), z.boolean()], "must be text").transform(String);
const table = z.record(z.string(), scalar);

/** Keys that other programs put in the same entry are ignored, so that an entry can be pasted from them. */
const serverSchema = z
  .object({
    command: z.string().min(1),
    args: z.array(scalar),
    env: table,
    cwd: z.string(),
    url: z.string().regex(/^(https?:\/\/|\$\{)/, "must begin with http:// or https://"),
    headers: table,
    /** `sse` is the older of the two transports over HTTP. */
    type: z.string(),
    /** The only tools to offer. */
    tools: z.array(z.string()),
    /** Tools that need no approval, and may be called again after a crash. */
    safe: z.union([z.boolean(), z.array(z.string())], "must be true, false or a list of tools"),
    /** In seconds, for one call. */
    timeout: z.number().positive().max(86_400, "must be in seconds, and at most a day"),
    disabled: z.boolean(),
  })
  .partial()
  .refine(({ command, url }) => !command !== !url, "must have either a command or a url");

export const mcpServersSchema = z.record(z.string().min(1), serverSchema);

export type McpServer = z.output<typeof serverSchema>;
/** By name. They can hold tokens, so they travel with a run's environment and are never journaled. */
export type McpServers = Record<string, McpServer>;
