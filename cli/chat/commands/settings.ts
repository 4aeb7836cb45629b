import type { Limits, SettingName } from "#engine";
import {
  ABSENT_JOBS,
  APPROVAL_MODES,
  EFFORTS,
  JOBS,
  modelFor,
  noSuchJob,
  oneLine,
  plural,
  splitCamelCase,
} from "#engine";
import { UsageError } from "../../../lib/client/index.js";
import { needs } from "../../render/models.js";
import { brief } from "../../tui/text.js";
import { matchEntries } from "../completion.js";
import { inChatWords, shortModel, shortPath } from "../greetings.js";
import { definitions, oneOf, type SlashCommand } from "./command.js";

const APPROVALS = {
  ask: "Each edit and command waits for you.",
  auto: "Edits and commands run without asking.",
  off: "Edits and commands are refused.",
  none: "Nothing is asked, not even before the sandbox is widened.",
};

function budget(name: string, noun: string, option: "maxSteps" | "maxToolCalls", limit: keyof Limits): SlashCommand {
  return {
    name,
    usage: "[auto|N]",
    summary: `Cap the ${noun}s in a turn`,
    choices: () => ["auto"],
    async run({ conversation }, argument) {
      if (argument) await conversation.configure({ [option]: argument });
      const { latest, spec } = conversation;
      const cap = argument ? Number(argument) : spec?.limits[limit];
      const used = latest && (option === "maxSteps" ? latest.steps : latest.tool_calls);
      const last = used === undefined ? "" : ` The last turn used ${used}.`;
      return `${cap ? `A turn has at most ${plural(cap, noun)}.` : `A turn's ${noun}s have no cap.`}${last}`;
    },
  };
}

function modelSetting(option: "effort" | "temperature" | "maxOutputTokens", summary: string): SlashCommand {
  const name = splitCamelCase(option, "-");
  const levels = option === "effort" ? EFFORTS : [];
  return {
    name,
    usage: option === "effort" ? "[LEVEL]" : "[auto|N]",
    summary,
    choices: () => [...levels, "auto"],
    async run({ conversation }, argument) {
      if (argument) await conversation.configure({ [option]: argument });
      const value = argument || conversation.spec?.[splitCamelCase(option, "_") as SettingName];
      return `The ${splitCamelCase(option, " ")} setting is ${value ?? "auto"}.`;
    },
  };
}

export const SETTING_COMMANDS: readonly SlashCommand[] = [
  {
    name: "model",
    usage: "[JOB] [NAME]",
    summary: "Show the models in use, or switch one",
    async choices({ outlast }) {
      const ready = (await outlast.catalog.models()).filter(({ problem }) => !problem);
      return [...ready.map(({ alias, name }) => alias ?? name), ...JOBS];
    },
    async run({ conversation, env, outlast }, argument) {
      const [first = "", ...rest] = argument.split(/\s+/);
      if (ABSENT_JOBS.has(first.toLowerCase())) throw new UsageError(noSuchJob(first.toLowerCase()));
      const job = JOBS.find((name) => name === first.toLowerCase());
      if (job && rest.length > 0) {
        const variable = `OUTLAST_MODEL_${job.toUpperCase()}`;
        const before = env[variable];
        env[variable] = rest.join(" ");
        await conversation.configure({}).catch((error: unknown) => {
          env[variable] = before;
          throw error;
        });
        await conversation.changeOpen({});
        return `The model for ${job} is now ${env[variable]}.`;
      }
      // A window that the user gave was the old model's.
      if (argument && !job) await conversation.configure({ model: argument, context: undefined });
      const { spec, problem, open } = conversation;
      if (argument && !job) {
        if (open || !spec) return undefined;
        const [chosen] = await outlast.catalog.models([spec.model]);
        const later = chosen?.downloaded === false ? " Your next message downloads it." : "";
        return `The model is now ${spec.model}.${later}`;
      }
      return spec
        ? definitions([["turn", spec.model], ...JOBS.map((name) => [name, modelFor(spec, name)] as const)])
        : problem && inChatWords(problem);
    },
  },
  {
    name: "models",
    usage: "[all]",
    summary: "List the models that can be reached",
    choices: () => ["all"],
    async run({ outlast, conversation: { spec } }, argument) {
      const known = (await outlast.catalog.models()).map(({ name }) => name);
      const listed = await outlast.catalog.models(spec ? [...known, spec.model] : known);
      const shown = argument && oneOf(["all"], argument) ? listed : listed.filter(({ problem }) => !problem);
      return definitions(
        shown.map(({ name, alias, window, problem, downloaded }) => [
          `${name === spec?.model ? "●" : " "} ${alias ?? shortModel(name)}`,
          [
            alias && name,
            problem ? needs(name) : window && `${brief(window)} window`,
            downloaded === false && "to download",
          ]
            .filter(Boolean)
            .join(" · "),
        ]),
      );
    },
  },
  {
    name: "approve",
    usage: "[ask|auto|off]",
    summary: "Choose whether it asks before it writes",
    choices: () => APPROVAL_MODES,
    async run({ conversation }, argument) {
      const chosen = argument ? oneOf(APPROVAL_MODES, argument) : undefined;
      if (chosen) await conversation.configure({ approve: chosen });
      const mode = chosen ?? conversation.spec?.approve ?? "ask";
      return `Approvals: ${mode}. ${APPROVALS[mode]}`;
    },
  },
  {
    name: "subagents",
    usage: "[on|off]",
    summary: "Choose whether sub-agents may write",
    choices: () => ["on", "off"],
    async run({ conversation }, argument) {
      const may = argument ? oneOf(["on", "off"], argument) === "on" : conversation.spec?.subagent_writes;
      if (argument) await conversation.configure({ subagentWrites: may });
      return may ? "Sub-agents may edit and run commands, behind your approvals." : "Sub-agents only read.";
    },
  },
  {
    name: "root",
    usage: "[add PATH]",
    summary: "Show the open folders, or open another",
    choices: ({ composer }, word) =>
      /\badd\s/.test(composer.text) ? matchEntries(word).filter((path) => path.endsWith("/")) : ["add "],
    async run({ conversation, outlast }, argument) {
      const [, path] = /^add\s+(.+)$/.exec(argument) ?? [];
      if (argument && !path) throw new UsageError("To open a folder: /root add PATH.");
      const { open } = conversation;
      const roots = open?.roots ?? conversation.spec?.roots ?? [process.cwd()];
      if (!path) return `Open folders: ${roots.map(shortPath).join(", ")}`;
      await conversation.configure({ roots: [...roots, path] });
      if (open) await outlast.conversations.addRoot(open.id, path);
      return open ? undefined : `Open folders: ${conversation.spec?.roots.map(shortPath).join(", ")}`;
    },
  },
  {
    name: "tools",
    summary: "List the agent's tools",
    async run({ outlast, conversation: { latest } }) {
      const offered = latest && (await outlast.conversations.tools(latest.id));
      const listed = offered ?? (await (await import("../../commands/list.js")).LISTS.tools?.(outlast))?.items ?? [];
      const described = listed as Array<{ name: string; description: string }>;
      return definitions(
        described.map(({ name, description }) => [name, oneLine(description.replace(/\. .*/s, "."), 120)]),
      );
    },
  },
  modelSetting("effort", "Set how hard the model thinks"),
  modelSetting("temperature", "Set the model's temperature"),
  modelSetting("maxOutputTokens", "Cap the tokens in a reply"),
  budget("steps", "step", "maxSteps", "max_steps"),
  budget("tool-budget", "tool call", "maxToolCalls", "max_tool_calls"),
];
