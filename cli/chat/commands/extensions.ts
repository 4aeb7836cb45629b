import { oneLine, plural } from "#engine";
import { brokenLine } from "../../../lib/extensions/index.js";
import { extensionList } from "../../render/lists.js";
import type { Block } from "../../tui/blocks.js";
import type { Chat } from "../chat.js";
import { definitions, type SlashCommand } from "./command.js";

const rootsOf = ({ conversation }: Chat) => conversation.spec?.roots ?? conversation.options.roots;

async function listSkills(chat: Chat): Promise<Block> {
  const found = await chat.outlast.skills.list(rootsOf(chat));
  return definitions(found.map(({ name, description }) => [name, oneLine(description, 200)]));
}

export const EXTENSION_COMMANDS: readonly SlashCommand[] = [
  { name: "skills", summary: "List the skills", run: listSkills },
  {
    name: "skill",
    usage: "NAME",
    summary: "Show a skill",
    choices: async (chat) => (await chat.outlast.skills.list(rootsOf(chat))).map(({ name }) => name),
    async run(chat, name) {
      if (!name) return listSkills(chat);
      return { kind: "markdown", text: (await chat.outlast.skills.get(name, rootsOf(chat))).instructions };
    },
  },
  {
    name: "extensions",
    summary: "List the extensions, and why any did not load",
    run: async (chat) => extensionList(await chat.outlast.extensions.list()),
  },
  {
    name: "reload",
    summary: "Read skills and extensions again",
    async run(chat) {
      chat.outlast.extensions.reload();
      const loaded = await addExtensionCommands(chat, (text) => chat.print(text, "yellow"));
      const found = await chat.outlast.skills.list(rootsOf(chat));
      return `Loaded ${plural(found.length, "skill")} and ${plural(loaded, "extension")}. The agent's lists change at its next turn.`;
    },
  },
];

const added = new WeakSet<SlashCommand>();

/** Brings the chat's table up to date with the extensions, and returns how many loaded. */
export async function addExtensionCommands(chat: Chat, warn = (text: string) => chat.notice(text)): Promise<number> {
  const { outlast, commands } = chat;
  const { loaded, broken } = await outlast.extensions.list();
  for (const file of broken) warn(brokenLine(file));
  commands.splice(0, commands.length, ...commands.filter((command) => !added.has(command)));
  for (const { name, help } of loaded.flatMap((extension) => extension.commands)) {
    if (chat.commandNamed(name)) {
      warn(`An extension's /${name} was left out, because its name is taken.`);
      continue;
    }
    const run: SlashCommand["run"] = (_, argument) =>
      outlast.extensions.command(name, argument, { roots: rootsOf(chat), model: chat.conversation.spec?.model });
    const command = { name, summary: help, run };
    added.add(command);
    commands.push(command);
  }
  return loaded.length;
}
