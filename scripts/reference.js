// Writes docs/commands.md from oclif's manifest. With --check, it fails if that page is out of date.
import { readFileSync, writeFileSync } from "node:fs";

const PAGE = new URL("../docs/commands.md", import.meta.url);
const { commands } = JSON.parse(readFileSync(new URL("../oclif.manifest.json", import.meta.url), "utf8"));
const shown = Object.values(commands)
  .filter(({ hidden }) => !hidden)
  .map((command) => ({ ...command, name: command.id.replaceAll(":", " ") }))
  .sort((a, b) => a.name.localeCompare(b.name, "en"));

const flagsOf = ({ flags }) =>
  Object.values(flags).filter(({ hidden, name }) => !hidden && !["json", "cfg"].includes(name));

function spelling({ name, char, type, allowNo, helpValue, options, multiple }) {
  const value = type === "option" ? ` ${helpValue ?? options?.join("|") ?? "VALUE"}${multiple ? "…" : ""}` : "";
  return `${char ? `-${char}, ` : ""}--${allowNo ? "[no-]" : ""}${name}${value}`;
}

function row(name, { summary, description, default: usual }) {
  const cells = [`\`${name}\``, `${summary ?? description ?? ""}${usual ? ` Default: \`${usual}\`.` : ""}`];
  return `| ${cells.map((cell) => cell.replaceAll("|", "\\|").replaceAll("\n", " ")).join(" | ")} |`;
}

const table = (rows) => rows.length > 0 && ["| Name | Meaning |", "| --- | --- |", ...rows].join("\n");
const rowOf = (flag) => row(spelling(flag), flag);

/** Flags that many commands take in the same sense are explained once. */
const uses = shown.flatMap((command) => flagsOf(command).map(rowOf));
const isCommon = (line) => uses.filter((other) => other === line).length >= 4;
const common = [...new Set(uses.filter(isCommon))];
const nameIn = (line) => /--\S+?(?=[ `])/.exec(line)[0];
const isUnique = (line) => common.filter((other) => nameIn(other) === nameIn(line)).length === 1;
const shared = new Set(common.filter(isUnique));

function section(command) {
  const args = Object.values(command.args);
  const usage = args.map(({ name, required }) => (required ? name : `[${name}]`).toUpperCase());
  const rows = flagsOf(command).map(rowOf);
  const also = rows.filter((line) => shared.has(line)).map((line) => `\`${nameIn(line)}\``);
  const examples = (command.examples ?? []).map((example) => example.command ?? example);
  return [
    `## ${[command.name, ...usage].join(" ")}`,
    [command.summary, command.description].filter(Boolean).join(" "),
    examples.length > 0 && ["```sh", ...examples, "```"].join("\n"),
    table([...args.map((arg) => row(arg.name.toUpperCase(), arg)), ...rows.filter((line) => !shared.has(line))]),
    also.length > 0 && `Also the [common flags](#common-flags) ${also.join(", ")}.`,
  ];
}

const page = `${[
  "# Commands",
  "`npm run reference` writes this page from the commands' own help. `--json` prints a command's result as JSON, and\n`--cfg DIR` keeps everything under that folder.",
  ...shown.flatMap(section),
  "## Common flags",
  table([...shared].sort((a, b) => nameIn(a).localeCompare(nameIn(b), "en"))),
]
  .filter(Boolean)
  .join("\n\n")}\n`;

if (!process.argv.includes("--check")) writeFileSync(PAGE, page);
else if (readFileSync(PAGE, "utf8") !== page) {
  console.error("docs/commands.md is out of date. Run `npm run reference`.");
  process.exit(1);
}
