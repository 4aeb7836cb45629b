import { oneLine, plural } from "#engine";
import { OutlastError, type RunView } from "../../../lib/client/index.js";
import { usageLine } from "../../render/run.js";
import { span } from "../../render/text.js";
import type { Chat } from "../chat.js";
import { definitions, latestTurn, type SlashCommand } from "./command.js";

const MAX_SESSIONS = 20;

async function sessionsOf({ outlast }: Chat): Promise<RunView[][]> {
  return (await outlast.conversations.list()).slice(0, MAX_SESSIONS);
}

async function move(chat: Chat, run: string | undefined): Promise<string | undefined> {
  const { open } = chat.conversation;
  await chat.switchTo(run);
  if (!open || open.id === chat.conversation.open?.id) return undefined;
  const state = open.status === "running" ? "carries on" : `is still ${open.status}`;
  return `Run ${open.id} ${state}. /resume ${open.id} goes back.`;
}

export const HISTORY_COMMANDS: readonly SlashCommand[] = [
  {
    name: "cost",
    summary: "Show the tokens and the spend",
    run: (chat) =>
      definitions([
        ["last turn", usageLine(latestTurn(chat).usage)],
        [plural(chat.conversation.turns.length, "turn"), usageLine(chat.conversation.usage)],
      ]),
  },
  {
    name: "compact",
    usage: "[NOTE]",
    summary: "Shorten the history",
    async run(chat, note) {
      const { open } = chat.conversation;
      await chat.conversation.adopt(chat.outlast.runs.compact(latestTurn(chat).id, note));
      return open && "The history will be shortened at the next step.";
    },
  },
  {
    name: "sessions",
    summary: "List this folder's conversations",
    async run(chat) {
      const rows = (await sessionsOf(chat)).map((turns) => {
        const [{ conversation, model, status, updated_at }] = turns as [RunView];
        const age = span(Date.now() - Date.parse(updated_at));
        const facts = [plural(turns.length, "turn"), model.replace(/^.*\//, ""), status, `${age} ago`];
        const mark = conversation === chat.conversation.latest?.conversation ? "●" : " ";
        return [`${mark} ${conversation}`, `${oneLine(turns.at(-1)?.title ?? "", 60)} (${facts.join(", ")})`] as const;
      });
      return rows.length > 0 ? definitions(rows) : "No conversation has been started from this folder.";
    },
  },
  {
    name: "resume",
    usage: "[ID|latest]",
    summary: "Reopen a conversation",
    choices: async (chat) => (await sessionsOf(chat)).flatMap(([last]) => last?.conversation ?? []),
    async run(chat, argument) {
      const own = chat.conversation.latest?.conversation;
      const other = argument || (await sessionsOf(chat)).find(([last]) => last?.conversation !== own)?.[0]?.id;
      if (!other) throw new OutlastError("No other conversation has been started from this folder.");
      return move(chat, other);
    },
  },
  {
    name: "new",
    aliases: ["clear"],
    summary: "Begin another conversation",
    run: (chat) => move(chat, undefined),
  },
  {
    name: "fork",
    usage: "[STEP] [TEXT]",
    summary: "Branch off, in a copy of the files",
    async run(chat, argument) {
      const last = chat.conversation.turns.findLast(({ steps }) => steps > 0) ?? latestTurn(chat);
      const [, step, prompt] = /^(?:(\d+)(?:\s+|$))?(.+)?$/s.exec(argument) ?? [];
      const forked = await chat.outlast.changes.fork(last.id, { at: step ? Number(step) : last.steps, prompt });
      await chat.switchTo(forked.id);
      return `This is a fork, which works in ${forked.workspace?.path}. /resume ${last.id} goes back.`;
    },
  },
];
