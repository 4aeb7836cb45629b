import { isPattern } from "#engine";
import { UsageError } from "../../../lib/client/index.js";
import { allowedIn, changeAllowed, projectOf } from "../../../lib/system/always-allowed.js";
import { homeFor } from "../../../lib/system/settings.js";
import type { Chat } from "../chat.js";
import { shortPath } from "../greetings.js";
import { definitions, type SlashCommand } from "./command.js";

function currentProject({ conversation: { spec, latest } }: Chat): string {
  const cwd = process.cwd();
  return projectOf({ cwd, roots: spec?.roots ?? [cwd], workspace: latest?.workspace });
}

/** In the order that they are numbered. */
function rulesOf(chat: Chat): Array<{ list: "commands" | "patterns"; text: string }> {
  const allowed = allowedIn(homeFor(chat.env), currentProject(chat));
  return (["commands", "patterns"] as const).flatMap((list) => allowed[list].map((text) => ({ list, text })));
}

export const ALLOW_COMMANDS: readonly SlashCommand[] = [
  {
    name: "allow",
    usage: "[PATTERN]",
    summary: "List the commands that this project always allows, or add one",
    run(chat, argument) {
      const project = currentProject(chat);
      if (argument) {
        const pattern = /^(["'])([^"']*)\1$/.exec(argument)?.[2] ?? argument;
        if (!isPattern(pattern))
          throw new UsageError("Give one plain command, such as npm test, with no ; | & $ or >.");
        changeAllowed(homeFor(chat.env), project, (now) => ({ ...now, patterns: [...now.patterns, pattern] }));
        return `Always allowed in ${shortPath(project)}, with any further arguments: ${pattern}`;
      }
      const rules = rulesOf(chat);
      if (rules.length === 0)
        return `No command is saved for ${shortPath(project)}. Answer p at an approval, or use /allow PATTERN.`;
      chat.print(`Always allowed in ${shortPath(project)}. /revoke N removes one.`);
      return definitions(
        rules.map(({ list, text }, index) => [`${index + 1}`, list === "patterns" ? `${text} [any arguments]` : text]),
      );
    },
  },
  {
    name: "revoke",
    usage: "N|all",
    summary: "Remove one of those that /allow lists",
    run(chat, argument) {
      const rules = rulesOf(chat);
      if (rules.length === 0) return "No command is saved for this project.";
      const gone = rules.filter(({ text }, index) => ["all", `${index + 1}`, text].includes(argument));
      if (gone.length === 0) throw new UsageError(`Give all, or a number that /allow lists: 1 to ${rules.length}.`);
      const kept = (wanted: string): string[] =>
        rules.filter((rule) => rule.list === wanted && !gone.includes(rule)).map(({ text }) => text);
      changeAllowed(homeFor(chat.env), currentProject(chat), () => ({
        commands: kept("commands"),
        patterns: kept("patterns"),
      }));
      return `No longer always allowed: ${gone.map(({ text }) => text).join(", ")}`;
    },
  },
];
