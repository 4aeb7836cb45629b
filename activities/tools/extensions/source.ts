import { type DiscoveredTool, type Fields, messageOf, ToolError } from "#engine";
import {
  CALL_MS,
  callExtension,
  type Extension,
  extensionFiles,
  loadExtensions,
} from "../../../lib/extensions/index.js";
import type { ToolSource } from "../discovered.js";
import type { ToolContext } from "../tool.js";
import { callerOf, hookContextOf } from "./hooks.js";

export const extensionSource: ToolSource = {
  serves: (spec, home) => !spec.tools && extensionFiles(home).length > 0,
  discover: async (attempt) => (await loadExtensions(hookContextOf(attempt))).loaded.flatMap(extensionTools),
  preview: (tool, args, context) => callTool("preview", tool, args, context),
  call: async (tool, args, context) => ({ text: await callTool("tool", tool, args, context) }),
};

export function extensionTools({ name, tools }: Extension): Array<Omit<DiscoveredTool, "source">> {
  // `watch` and not `read`, because an extension's read may be slow.
  return tools.map((tool) => ({ ...tool, effect: tool.effect === "read" ? "watch" : "external", address: [name] }));
}

function callTool(
  method: "tool" | "preview",
  { name, address: [extension = ""] }: DiscoveredTool,
  args: Fields,
  context: ToolContext,
): Promise<string> {
  const request = { method, caller: callerOf(context.run), name, args };
  return callExtension<string>(context, extension, request, { ms: CALL_MS, signal: context.signal }).catch(
    (error: unknown) => {
      throw new ToolError(messageOf(error));
    },
  );
}
