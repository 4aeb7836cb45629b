import { UsageError } from "../../../lib/client/index.js";
import { kernelList } from "../../render/lists.js";
import { AGENT, type Chat } from "../chat.js";
import { ensureKernel, join, requirePrompt } from "../python/link.js";
import { exposeAgent } from "../python/proxy.js";
import { type CommandReply, definitions, type SlashCommand } from "./command.js";

const CHOICES_TIMEOUT_MS = 1000;

const kernelNames = ({ outlast }: Chat): string[] => outlast.kernels.list().map(({ name }) => name);

/** A kernel answers after the cell that it is running, and the chat's other lines must not wait for that. */
function runLater(chat: Chat, work: () => Promise<CommandReply>): undefined {
  chat.attempt(async () => {
    const reply = await work();
    for (const block of [reply || []].flat()) chat.print(block);
  });
}

export const PYTHON_COMMANDS: readonly SlashCommand[] = [
  {
    name: "python",
    summary: "Type Python into a kernel that the agent can read",
    async run(chat) {
      chat.mode = await ensureKernel(chat);
    },
  },
  {
    name: "agent",
    usage: "[MESSAGE]",
    summary: "Go back to the agent, or send it one message from Python",
    async run(chat, message) {
      if (message) await AGENT.submit(chat, message);
      else chat.mode = AGENT;
    },
  },
  {
    name: "vars",
    summary: "List your Python variables and the agent's",
    run(chat) {
      const { kernel } = requirePrompt(chat);
      return runLater(chat, async () => {
        const rows = (await kernel.variables()).map(({ name, owner, type, value }) => {
          return [owner === "agent" ? `${name} (agent)` : name, `${type}  ${value}`] as const;
        });
        return rows.length > 0 ? definitions(rows) : "There are no variables yet.";
      });
    },
  },
  {
    name: "promote",
    usage: "NAME [force]",
    summary: "Move one of the agent's values into your namespace",
    async choices(chat) {
      const variables = await requirePrompt(chat).kernel.variables(AbortSignal.timeout(CHOICES_TIMEOUT_MS));
      return variables.filter(({ owner }) => owner === "agent").map(({ name }) => name);
    },
    run(chat, argument) {
      const [, name, force] = /^(\S+)(\s+force)?$/.exec(argument) ?? [];
      if (!name) throw new UsageError("Type /promote NAME, and add force to replace one of yours. /vars lists them.");
      const { kernel } = requirePrompt(chat);
      return runLater(chat, () => kernel.promote(name, { replace: Boolean(force) }).then(() => `${name} is yours.`));
    },
  },
  {
    name: "kernels",
    usage: "[stop NAME]",
    summary: "List the live Python kernels, or end one",
    choices: (chat) => ["stop", ...kernelNames(chat)],
    async run({ outlast: { kernels } }, argument) {
      if (!argument) return kernelList(kernels.list());
      const [, name] = /^stop\s+(\S+)$/.exec(argument) ?? [];
      if (!name) throw new UsageError("Type /kernels, or /kernels stop NAME.");
      await kernels.stop(name);
      return `Stopped ${name}.`;
    },
  },
  {
    name: "join",
    usage: "NAME",
    summary: "Join a live Python kernel",
    choices: kernelNames,
    async run(chat, name) {
      if (!name) throw new UsageError("Type /join NAME. /kernels lists them.");
      chat.mode = await join(chat, name);
    },
  },
  {
    name: "agent_proxy",
    aliases: ["agent-proxy"],
    summary: "Let Python watch this agent, as `agent`",
    async run(chat) {
      const prompt = await ensureKernel(chat);
      return runLater(chat, () => exposeAgent(chat, prompt).then(() => "Python now has `agent`. Try help(agent)."));
    },
  },
];
