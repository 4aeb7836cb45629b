// The slash commands of extensions, as an editor lists and sends them.
import type { ContentBlock, SessionUpdate } from "@agentclientprotocol/sdk";
import type { Outlast } from "../../lib/client/index.js";

export interface TypedCommand {
  name: string;
  argument: string;
}

export async function commandsOf({ extensions }: Outlast): Promise<Array<{ name: string; help: string }>> {
  return (await extensions.list()).loaded.flatMap(({ commands }) => commands);
}

export async function commandList(outlast: Outlast): Promise<SessionUpdate[]> {
  const availableCommands = (await commandsOf(outlast)).map(({ name, help }) => ({
    name,
    description: help,
    input: { hint: "" },
  }));
  return availableCommands.length > 0 ? [{ sessionUpdate: "available_commands_update", availableCommands }] : [];
}

export function parseCommand([block, ...more]: readonly ContentBlock[]): TypedCommand | undefined {
  const text = block?.type === "text" && more.length === 0 ? block.text.trim() : "";
  const [, name, argument = ""] = /^\/(\S+)\s*(.*)$/s.exec(text) ?? [];
  return name ? { name, argument } : undefined;
}
