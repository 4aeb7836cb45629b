import { resolve } from "node:path";
import { baseName } from "./layouts.js";

const TOKEN = /#.*|&&|\|\||[;|&\n()`]|(?:[^\s;|&()`'"]|'[^']*'|"[^"]*")+/g;
const SEPARATOR = /^(&&|\|\||[;|&\n()`])$/;
/** Words that come before the program: assignments, keywords, and wrappers with their options. */
const PREFIX =
  /^(\w+=.*|-.*|[\d.]+[smh]?|[!{]|if|then|else|do|while|env|exec|time|timeout|nice|npx|uv|poetry|pipenv|run|c8|nyc|cross-env)$/s;
const SHELL = /^((ba|z|da)?sh|source|\.)$/;
const INTERPRETER = /^(node|tsx|ts-node|deno|bun|python[\d.]*|coverage|ruby|perl|php|java|go)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;
const TAKES_SETTINGS = /^(pytest|vitest|jest|mocha|playwright|make|mvn|tsc|node|eslint|mypy|ruff|tox|python[\d.]*)$/;
const NAMES_A_FILE = /^(-[cfr]|--(config|config-file|rcfile|file|makefile|require|import|project))$/;
const CHECKS = /test|spec|check|verif|valid|lint|gate|grade|assert|\bci\b|\.(ba)?sh$/i;

/**
 * The scripts and configuration files that a gate names, itself or through package.json, make or a shell script, as
 * absolute paths. `read` gives a text file's text. A program whose output another command examines, and one that a
 * script merely calls, is what is being tested, unless its name says that it is a check.
 */
export function scriptsOf(gate: string, cwd: string, read: (path: string) => string | undefined): string[] {
  const found = new Set<string>();
  const followed = new Set<string>();

  function follow(text: string | undefined, start: string, isDirect: boolean): void {
    if (text === undefined || followed.has(`${start}\0${text}`)) return;
    followed.add(`${start}\0${text}`);
    let folder = start;
    for (const { words, isPiped } of commandsIn(text)) {
      const add = (word: string, isCheck = (isDirect && !isPiped) || CHECKS.test(word)): boolean => {
        const path = resolve(folder, word.replace(/^\$\{?PWD\}?\//, ""));
        const script = read(path);
        if (script === undefined) return false;
        if (isCheck) found.add(path);
        if (isCheck && (/\.(ba)?sh$/.test(path) || /^#!.*sh\b/.test(script))) follow(script, folder, false);
        return true;
      };
      const programAt = words.findIndex((word) => !PREFIX.test(word));
      const [program = "", ...args] = words.slice(Math.max(0, programAt));
      const name = baseName(program);
      const operands = args.filter((word) => !word.startsWith("-"));
      const options = args.flatMap((word) => (word.startsWith("--") ? word.split("=") : word));
      const valuesOf = (flag: RegExp): string[] => options.filter((_, index) => flag.test(options[index - 1] ?? ""));

      if (name === "cd") folder = resolve(folder, operands[0] ?? ".");
      if (program.includes("/")) add(program);
      // These flags mean something else to test, grep and wc, whose operands are the files being tested.
      if (TAKES_SETTINGS.test(name) && !(name === "node" && args[0] === "-c"))
        for (const value of valuesOf(NAMES_A_FILE)) add(value, true);
      if (SHELL.test(name)) for (const inline of valuesOf(/^-\w*c$/)) follow(inline, folder, isDirect);
      const [module] = name.startsWith("python") ? valuesOf(/^-m$/) : [];
      const onlyReads = name === "go" ? args[0] !== "run" : args.includes("--check") || args[0] === "-c";
      if (module) add(`${module.replaceAll(".", "/")}.py`);
      else if (SHELL.test(name) || (INTERPRETER.test(name) && !onlyReads))
        operands.filter((word) => !valuesOf(NAMES_A_FILE).includes(word)).some((word) => add(word));

      const inner = resolve(folder, valuesOf(/^(-C|--prefix|--dir|--cwd)$/)[0] ?? ".");
      if (name === "make") follow(read(`${inner}/Makefile`)?.replace(/^\t[@+-]*/gm, ""), inner, false);
      if (PACKAGE_MANAGER.test(name)) {
        const scripts = packageScripts(read(`${inner}/package.json`));
        for (const script of operands.map((word) => (word === "t" ? "test" : word)))
          for (const stage of ["pre", "", "post"])
            follow(scripts.get(stage + script), inner, isDirect && !stage && !/build|compile|start/.test(script));
      }
    }
  }

  follow(gate, cwd, true);
  return [...found];
}

function commandsIn(text: string): Array<{ words: string[]; isPiped: boolean }> {
  const commands: Array<{ words: string[]; isPiped: boolean }> = [];
  let words: string[] = [];
  const plain = text.replace(/\\\r?\n|\d?>&\d/g, " ");
  for (const token of [...(plain.match(TOKEN) ?? []), ";"]) {
    if (SEPARATOR.test(token)) {
      commands.push({ words, isPiped: token === "|" });
      words = [];
    } else if (!token.startsWith("#")) words.push(token.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));
  }
  // Piping into one of these only trims or saves the output, and does not check it.
  return commands.map((command, index) => ({
    ...command,
    isPiped: command.isPiped && !/^(tee|tail|head|cat)$/.test(commands[index + 1]?.words[0] ?? ""),
  }));
}

function packageScripts(manifest = "{}"): Map<string, string> {
  try {
    const scripts = Object.entries(JSON.parse(manifest.trim()).scripts ?? {});
    return new Map(scripts.map(([name, script]) => [name, String(script)]));
  } catch {
    return new Map();
  }
}
