import { type OpenPane, openPane } from "../../pane/split.js";
import { THEME_NAMES } from "../../tui/theme.js";
import type { SlashCommand } from "./command.js";

let split: OpenPane | undefined;
const closeSplit = (): boolean => Boolean(split?.close());
const showInSplit = (conversation: string | undefined): void => void split?.show(conversation);

export const SCREEN_COMMANDS: readonly SlashCommand[] = [
  {
    name: "theme",
    usage: "[NAME]",
    summary: "Change the colours",
    choices: () => THEME_NAMES,
    async run(chat, name) {
      if (!name) return `The theme is ${chat.theme.name}. There are ${THEME_NAMES.join(", ")}.`;
      await chat.theme.use(name.toLowerCase());
      chat.env.OUTLAST_THEME = chat.theme.name;
      return `The theme is now ${chat.theme.name}. OUTLAST_THEME keeps it.`;
    },
  },
  {
    name: "mouse",
    summary: "Turn clicking on blocks on or off",
    run({ screen }) {
      screen.setMouse(!screen.hasMouse);
      return screen.hasMouse ? "A click opens or folds a block. Hold shift to select text." : "The mouse selects text.";
    },
  },
  {
    name: "pane",
    summary: "Open or close the now pane, in a tmux split",
    run({ conversation, env, onSwitch }) {
      if (closeSplit()) return "The pane is closed.";
      split = openPane(conversation.latest?.conversation, env);
      onSwitch.add(showInSplit);
      process.off("exit", closeSplit).on("exit", closeSplit);
      return "The pane is open. /pane closes it, as q does there.";
    },
  },
];
