import { OPEN, oneLine } from "#engine";
import { OutlastError } from "../../../lib/client/index.js";
import { figures } from "../../render/run.js";
import type { Chat } from "../chat.js";
import { changesIn } from "../conversation.js";
import { definitions, latestTurn, oneOf, type SlashCommand } from "./command.js";

const MAX_LISTED = 30;

async function stopAll({ outlast, conversation, fleets }: Chat): Promise<boolean> {
  const ids = [conversation.open?.id ?? [], ...fleets.keys()].flat();
  await Promise.all(ids.map((id) => outlast.runs.stop(id)));
  return ids.length > 0;
}

export const RUN_COMMANDS: readonly SlashCommand[] = [
  {
    name: "runs",
    usage: "[all]",
    summary: "List the runs that have not ended",
    choices: () => ["all"],
    async run({ outlast }, argument) {
      const statuses = argument && oneOf(["all"], argument) ? undefined : [...OPEN];
      const found = await outlast.runs.list({ statuses, limit: MAX_LISTED });
      if (found.length === 0) return statuses ? "No run is at work." : "There are no runs.";
      return definitions(found.map((run) => [run.id, `${run.status} · ${oneLine(run.title, 60)} (${figures(run)})`]));
    },
  },
  {
    name: "stop",
    usage: "[ID]",
    summary: "Stop this turn, or another run",
    choices: async ({ outlast }) => (await outlast.runs.list({ statuses: [...OPEN] })).map(({ id }) => id),
    async run(chat, name) {
      if (!name) return (await stopAll(chat)) ? undefined : "No turn is at work.";
      const { id, status } = await chat.outlast.runs.stop(name);
      return `Run ${id}: ${status}.`;
    },
  },
  {
    name: "continue",
    summary: "Carry on a paused or stopped turn",
    async run(chat) {
      const { id, status } = latestTurn(chat);
      if (status === "completed") throw new OutlastError("The last turn has completed. Type what to do next.");
      await chat.conversation.adopt(chat.outlast.runs.resume(id, changesIn(chat.conversation.options)));
    },
  },
  {
    name: "background",
    summary: "Leave, and let the turn carry on",
    run: (chat) => void chat.leave(),
  },
  {
    name: "quit",
    aliases: ["exit"],
    summary: "Stop the turn, and leave",
    async run(chat) {
      await stopAll(chat);
      chat.fleets.clear();
      const { latest } = chat.conversation;
      if (latest) await chat.conversation.adopt(Promise.resolve(latest));
      return void chat.leave();
    },
  },
];
