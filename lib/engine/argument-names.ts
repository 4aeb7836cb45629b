// The names that other agents' tools have taught models, for Outlast's own tools. Only a certain meaning is listed.
import type { Fields } from "./messages.js";

/** Our name for an argument, or the arguments that it stands for. Undefined leaves it to be refused. */
type Meaning = string | ((value: unknown, args: Fields) => Fields | undefined);

export interface OtherNames {
  /** By `spellingOf` their name. They are read in this order, at any depth. */
  means: Record<string, Meaning>;
  /** What to do in place of an argument that has no equal here. */
  advice?: Record<string, string>;
  /** These arguments, given beside the others, are one item of the list `edits`. */
  edit?: readonly string[];
}

/** `old_text`, `oldText` and `old-text` are one name. A flag such as `-A` keeps its case. */
export function spellingOf(name: string): string {
  return /^-\w$/.test(name) ? name : name.toLowerCase().replace(/[_-]/g, "");
}

function all<Value extends Meaning>(names: string, value: Value): Record<string, Value> {
  return Object.fromEntries(names.split(" ").map((name) => [name, value]));
}

/** A flag, and what it stands for when it is on and when it is off. */
function flag(on: Fields | undefined, off: Fields | undefined): Meaning {
  return (value) => (/^true$/i.test(String(value)) ? on : /^false$/i.test(String(value)) ? off : undefined);
}

function seconds(name: string): Meaning {
  return (value) => (Number(value) > 0 ? { [name]: Number(value) / 1000 } : undefined);
}

const FILE = all("filepath filename file targetfile absolutepath notebookpath", "path");
const FOLDER = all("dir directory dirpath folder targetdirectory", "path");
const EDITS: OtherNames = {
  means: {
    ...FILE,
    ...all("oldstring oldstr old", "oldText"),
    ...all("newstring newstr new", "newText"),
    all: "replaceAll",
  },
  edit: ["oldText", "newText", "replaceAll"],
};
const COMMAND = { cmd: "command", ...all("workdir workingdirectory workingdir directory dir", "cwd") };
const BACKGROUND = "runinbackground background isbackground";

export const OTHER_NAMES: Record<string, OtherNames> = {
  view_file: {
    means: {
      ...FILE,
      ...all("offset startline linestart fromline", "start"),
      ...all("endline lineend toline", "end"),
      viewrange: (range) =>
        Array.isArray(range) && range.length === 2 ? { start: range[0], end: range[1] } : undefined,
      ...all<Meaning>("limit maxlines numlines", (count, { start }) =>
        Number(count) >= 1 ? { end: (Number(start) || 1) + Number(count) - 1 } : undefined,
      ),
    },
  },
  ls: {
    means: { ...FOLDER, glob: "pattern" },
    advice: { depth: "Use recursive.", ignore: "Use pattern, such as !*.log." },
  },
  grep: {
    means: {
      ...FILE,
      ...FOLDER,
      query: "pattern",
      ...all("glob include includepattern filepattern", "path_filter"),
      ...all("-i caseinsensitive", "ignore_case"),
      casesensitive: flag({ ignore_case: false }, { ignore_case: true }),
      ...all("literal fixedstrings -F", flag({ regex: false }, { regex: true })),
      ...all("-C contextlines", "context"),
      ...all("-B beforecontext", "before"),
      ...all("-A aftercontext", "after"),
      ...all("headlimit maxresults", "limit"),
      outputmode: (mode) => ({ output: mode === "content" ? "lines" : mode === "files_with_matches" ? "files" : mode }),
      ...all("filesonly fileswithmatches -l", flag({ output: "files" }, {})),
      ...all("count -c", flag({ output: "count" }, {})),
      ...all("-n linenumbers", flag({}, undefined)),
    },
    advice: { type: "Use path_filter, such as *.py.", exclude: "Use path_filter, such as !*.test.ts." },
  },
  replace_text: EDITS,
  edit_cell: EDITS,
  edit_file: { means: FILE },
  create_file: { means: { ...FILE, ...all("content contents filetext", "text") } },
  run_shell: {
    means: {
      ...COMMAND,
      ...all("timeouts timeoutsec timeoutseconds", "timeout"),
      timeoutms: seconds("timeout"),
      ...all(BACKGROUND, flag(undefined, {})),
    },
    advice: all(BACKGROUND, "Use run_shell_bg."),
  },
  run_shell_bg: { means: COMMAND },
  run_python: { means: { timeout: "timeout_s", timeoutms: seconds("timeout_s") } },
};

/** By `spellingOf` their name, other agents' tools that do just what one of ours does. */
const OTHER_TOOLS = new Map(
  Object.entries({
    ...all("read readfile", "view_file"),
    ...all("list listdir listdirectory", "ls"),
    ...all("edit multiedit strreplace", "replace_text"),
    ...all("write writefile", "create_file"),
    ...all("bash shell runshellcommand", "run_shell"),
  }),
);

/** The tool that a model means by `name`, if it has that one. Some models put their own namespace first. */
export function toolMeant<Tool extends { name: string }>(name: string, tools: readonly Tool[]): Tool | undefined {
  const spelling = spellingOf(name.replace(/^(functions|default_api)_/, ""));
  return (
    tools.find((tool) => tool.name === name) ??
    tools.find((tool) => spellingOf(tool.name) === spelling) ??
    tools.find((tool) => tool.name === OTHER_TOOLS.get(spelling))
  );
}

/** A model's remark on its own command changes nothing, so the command runs, and the result says that it was not used. */
export function remarksIn(tool: string, args: Fields): string[] {
  const isCommand = tool === "run_shell" || tool === "run_shell_bg";
  return isCommand ? ["description", "explanation"].filter((name) => typeof args[name] === "string") : [];
}
