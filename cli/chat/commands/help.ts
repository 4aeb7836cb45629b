import { definitions, type SlashCommand } from "./command.js";

const KEY_CARD = [
  ["enter", "send, or steer a turn at work"],
  ["ctrl+j", "new line, as are shift+enter and \\ enter"],
  ["/ and @", "list the commands, or name a file to send. tab completes"],
  ["!command", "run it in your shell. The output goes with your next message"],
  ["shift+tab", "plan mode, where the agent only reads. /go carries the plan out"],
  ["esc", "stop the turn"],
  ["ctrl+c", "stop the turn, or clear the editor. Twice more leaves"],
  ["ctrl+d", "leave. A turn at work carries on"],
  ["ctrl+p ctrl+n", "walk the prompts that you have sent"],
  ["↑ ctrl+r", "browse the transcript: / ? search, enter folds, y copies"],
  ["pgup pgdn", "scroll"],
  ["ctrl+o", "open or fold all of a turn's calls. alt+1 to alt+9: one"],
  ["ctrl+t", "show or hide the plan"],
  ["ctrl+g", "approve more strictly: auto, then ask, then off"],
  ["ctrl+v", "attach the image on the clipboard"],
  ["/guide", "a tour, and every command"],
] as const;

const TOUR = `## A turn

Type a task. \`┆\` marks what the agent says as it works, \`│\` a tool call, and then comes its answer.
Whatever you send meanwhile reaches it at its next step.

## Approvals

It asks before each edit and command. \`y\` approves, \`n\` refuses, and \`a\` approves all from then on.
\`p\` always allows that command in this project. A reason and enter refuses with that reason. \`ctrl+y\` approves with a note.

## Leaving

The agent runs in a background service, and this screen only shows its journal.
Close the terminal, and the turn carries on. \`outlast --resume last\` comes back to it.

## Commands`;

export const help: SlashCommand = { name: "help", summary: "Show the keys", run: () => definitions(KEY_CARD) };

export const guide: SlashCommand = {
  name: "guide",
  summary: "Take the tour, with every command",
  run(chat) {
    chat.print({ kind: "markdown", text: TOUR.replace(/(?<=.)\n(?=.)/g, " ") });
    return definitions(chat.commands.map(({ name, usage = "", summary }) => [`/${name} ${usage}`, summary]));
  },
};
