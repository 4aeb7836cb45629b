import { planText, TODO_STATUSES } from "#engine";
import { OutlastError, UsageError } from "../../../lib/client/index.js";
import { planLines } from "../footer.js";
import { latestTurn, oneOf, type SlashCommand } from "./command.js";

export const PLAN_COMMANDS: readonly SlashCommand[] = [
  {
    name: "plan",
    usage: "[on|off]",
    summary: "Show the checklist, or turn plan mode on or off",
    choices: () => ["on", "off"],
    async run({ conversation }, argument) {
      if (argument) {
        const isOn = oneOf(["on", "off"], argument) === "on";
        await conversation.setPlanning(isOn);
        return isOn ? "In plan mode the agent only reads. /go carries its plan out." : "The agent may edit again.";
      }
      const shown = conversation.latest?.plan;
      if (!shown) return `There is no plan.${conversation.isPlanning ? "" : " /plan on begins plan mode."}`;
      return {
        kind: "custom",
        text: planText(shown),
        draw: (width, theme) => planLines(shown, width, shown.items.length, theme),
      };
    },
  },
  {
    name: "go",
    usage: "[NOTE]",
    summary: "Leave plan mode, and carry the plan out",
    async run(chat, note) {
      const { conversation } = chat;
      if (!conversation.isPlanning) throw new OutlastError("Plan mode is off. /plan on or shift+tab begins it.");
      if (!conversation.latest) throw new OutlastError("There is no plan yet. Describe the task first.");
      if (conversation.open?.status === "running")
        throw new OutlastError("The plan is not finished. Wait for it, or press esc to stop the turn.");
      await conversation.setPlanning(false);
      await chat.say(`Carry out the plan. ${note}`.trim());
    },
  },
  {
    name: "todo",
    usage: "ID STATUS",
    summary: "Mark an item of the plan, such as done",
    choices: ({ composer }) => (/\d\s/.test(composer.text) ? TODO_STATUSES : []),
    async run(chat, argument) {
      const [id, status] = argument.split(/\s+/);
      if (!id || !status) throw new UsageError("Name an item and a status, as in /todo 2 done.");
      await chat.outlast.conversations.markTodo(latestTurn(chat).id, id, oneOf(TODO_STATUSES, status));
      await chat.conversation.refresh();
    },
  },
];
