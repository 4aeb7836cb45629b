import { stripVTControlCharacters } from "node:util";
import { Parser } from "@oclif/core";
import { oneLine } from "#engine";
import { FleetLog, UsageError } from "../../../lib/client/index.js";
import { fleetFlags, fleetOptions } from "../../fleet/flags.js";
import { FleetLines } from "../../fleet/lines.js";
import { fleetText, wrapFleetText } from "../../fleet/transcript.js";
import type { Chat } from "../chat.js";
import type { SlashCommand } from "./command.js";

const DEFAULT_MEMBERS = 3;

export const fleet: SlashCommand = {
  name: "fleet",
  usage: "QUESTION [FLAGS]",
  summary: "Put a question to several agents",
  async run(chat, argument) {
    const words = [...argument.matchAll(/"([^"]*)"(?!\S)|\S+/g)].map(([whole, quoted]) => quoted ?? whole);
    const { argv, flags } = await Parser.parse(words, { flags: fleetFlags, strict: false }).catch((error: Error) => {
      throw new UsageError(
        `${oneLine(error.message.replace(/See more help.*/s, ""), 300)}. See \`outlast fleet --help\`.`,
      );
    });
    if (argv.length === 0)
      throw new UsageError('Ask something, as in /fleet Which element melts last? -s vote -f "haiku*5".');
    const {
      outlast,
      conversation: { spec },
    } = chat;
    const members = flags.fleet ?? outlast.conversations.savedFleet() ?? (spec && `${spec.model}*${DEFAULT_MEMBERS}`);
    const options = fleetOptions(flags);
    const run = await outlast.fleets.start(argv.join(" "), {
      ...options,
      fleet: members,
      web: options.web ?? chat.conversation.options.web,
    });
    chat.fleets.set(run.id, run);
    chat.attempt(() => show(chat, run.id).finally(() => chat.fleets.delete(run.id)));
  },
};

async function show(chat: Chat, id: string): Promise<void> {
  const log = new FleetLog();
  const lines = new FleetLines(chat.theme.paint);
  for await (const update of chat.outlast.runs.follow(id, { tree: true })) {
    chat.fleets.set(id, update.run);
    for (const event of log.advance(update)) {
      const painted = fleetText(lines, event, chat.screen.tui.terminal.columns - 2);
      if (painted)
        chat.blocks.add({
          kind: "custom",
          close: true,
          run: id,
          text: stripVTControlCharacters(painted),
          draw: (width) => wrapFleetText(painted, event.agent, width),
        });
    }
    chat.changed();
  }
  chat.print(`The agent here has not seen this. To ask the fleet more: outlast ask ${id}`);
}
