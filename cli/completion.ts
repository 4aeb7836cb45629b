import type { Command } from "@oclif/core";
import { ALIASES } from "#engine";
import type { Outlast } from "../lib/client/index.js";
import { label } from "./render/text.js";

const MAX_RUNS = 30;

/** Each asks `outlast completion --after`, so none goes stale. With no candidates, the shell offers file names. */
export const SCRIPTS = {
  bash: `_outlast() {
  local words word
  # COMP_WORDS splits at = and :, which flags and fleets hold.
  read -ra words <<< "\${COMP_LINE:0:COMP_POINT}"
  [[ \${COMP_LINE:COMP_POINT-1:1} == " " ]] && words+=("")
  COMPREPLY=()
  while IFS=$'\\t' read -r word _; do
    [[ $word == --*=* ]] && word=\${word#*=}
    COMPREPLY+=("$(printf %q "$word")")
  done < <(outlast completion --after -- "\${words[@]:1}" 2>/dev/null)
}
complete -o default -F _outlast outlast`,
  zsh: `_outlast() {
  local -a found
  found=(\${(f)"$(outlast completion --after -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=("\${(@)found//:/\\\\:}")
  found=("\${(@)found/$'\\t'/:}")
  if [[ -n $found ]]; then _describe outlast found; else _files; fi
}
compdef _outlast outlast`,
  fish: `function __outlast_complete
  set -l word (commandline -ct)
  outlast completion --after -- (commandline -opc)[2..] "$word" 2>/dev/null | string match -re .
  or __fish_complete_path "$word"
end
complete -c outlast -f -a '(__outlast_complete)'`,
};

type Candidate = [word: string, meaning?: string];

/** An argument or a flag that takes a value. */
type Slot = { name: string; options?: readonly string[]; helpValue?: string | string[] };

interface Vocabulary {
  commands: readonly Command.Loadable[];
  topics: ReadonlyArray<{ name: string; description?: string }>;
  outlast: Outlast;
}

/** What the last of `words` could become: one on each line, with its meaning after a tab. */
export async function complete(words: readonly string[], vocabulary: Vocabulary): Promise<string[]> {
  const typed = words.at(-1) ?? "";
  // Flags with no command before them are the chat's.
  const before = [...(words[0]?.startsWith("-") ? ["chat"] : []), ...words.slice(0, -1)];
  const found = await candidates(before, typed, vocabulary);
  return found
    .filter(([word]) => word.startsWith(typed))
    .map(([word, meaning = ""]) => `${word}\t${label(meaning, 80)}`);
}

async function candidates(before: string[], typed: string, vocabulary: Vocabulary): Promise<Candidate[]> {
  const commands = vocabulary.commands.filter(({ hidden }) => !hidden);
  const command = commands.find(({ id }) => id.split(/[: ]/).every((word, index) => word === before[index]));
  if (!command) {
    const all = [...commands.map(({ id, summary }) => ({ name: id, description: summary })), ...vocabulary.topics];
    const next = all.flatMap(({ name, description }): Candidate[] => {
      const path = name.split(/[: ]/);
      return path.slice(0, -1).join(" ") === before.join(" ") ? [[String(path.at(-1)), description]] : [];
    });
    return [...new Map(next as Array<[string, string]>)].sort();
  }

  const flags = Object.values(command.flags).filter(({ hidden }) => !hidden);
  const valued = (word: string | undefined): Slot | undefined =>
    flags.find(({ type, name, char }) => type === "option" && (word === `--${name}` || word === `-${char}`));
  const [, joined] = /^(--[^=]+)=/.exec(typed) ?? [];
  const flag = valued(joined ?? before.at(-1));
  if (flag) {
    const values = await valuesOf(flag, command, vocabulary.outlast);
    return joined ? values.map(([word, meaning]) => [`${joined}=${word}`, meaning]) : values;
  }
  if (typed.startsWith("-")) {
    const spelled = flags.flatMap((one) =>
      [one.name, ...(one.type === "boolean" && one.allowNo ? [`no-${one.name}`] : [])].map(
        (name): Candidate => [`--${name}`, one.summary ?? one.description],
      ),
    );
    return [...spelled, ["--help", "Show this command's help."]];
  }

  const rest = before.slice(command.id.split(/[: ]/).length);
  const given = rest.filter((word, index) => !/^-./.test(word) && !valued(rest[index - 1]));
  const arg = Object.values(command.args)[given.length];
  return arg ? valuesOf(arg, command, vocabulary.outlast) : [];
}

async function valuesOf(
  { name, options, helpValue }: Slot,
  { id }: Command.Loadable,
  outlast: Outlast,
): Promise<Candidate[]> {
  const found: Candidate[] = (options ?? []).map((option) => [option]);
  if (name === "run" || helpValue === "RUN") {
    const runs = await outlast.runs.list({ limit: MAX_RUNS });
    found.push(["last", "the newest run from this folder"]);
    for (const run of runs) found.push([run.id, `${run.status}: ${run.title}`]);
  } else if (/(^|-)model$/.test(name)) found.push(...ALIASES);
  else if (name === "strategy")
    for (const one of await outlast.fleets.strategies()) found.push([one.name, one.summary]);
  else if (name === "schedule" || (name === "name" && /^schedule.(?!add)/.test(id)))
    for (const one of await outlast.schedules.list()) found.push([one.name, one.title]);
  return found;
}
