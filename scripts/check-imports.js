// Fails on an import, even of a type, that its folder's rule forbids.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { minimatch } from "minimatch";

const ENGINE = "lib/engine/**";
/** The kinds' pure parts, and their table. */
const MODELS = "lib/kinds/{index.ts,*/*.ts,*/answers/**}";
const QUERIES = "lib/kinds/*/queries/**";
const CLIENT = "lib/{client,kinds/*/client}/**";
const BASE = [ENGINE, MODELS, "lib/{store,system}/**"];
const SERVICES = "lib/{graph,kernel,extensions}/**";
const SHARED_ACTIVITIES = "activities/{runtime,turn,providers,tools,sandbox,harnesses}/**";
const STRATEGIES = "workflows/fleet/strategies/index.ts";
const HARNESSES = "activities/harnesses/{index,find}.ts";
const CLI = ["cli/**", ENGINE, MODELS, SERVICES, CLIENT, "lib/system/**", "packages"];

/** What the files of each folder may import besides each other. A file goes by the first row that it matches. */
const RULES = [
  [ENGINE, ["zod"]],
  [MODELS, [ENGINE, "zod"]],
  ["workflows/**", [ENGINE, MODELS, "@temporalio/workflow"]],
  ["lib/store/**", [ENGINE, "lib/kinds/index.ts", "lib/system/{home,lock}.ts", "packages"]],
  ["lib/system/**", [...BASE, "packages"]],
  [QUERIES, [...BASE, "packages"]],
  [SERVICES, [...BASE, "packages"]],
  // The table of tools and the table of kinds name every kind. Nothing else that all kinds share names any.
  ["activities/{index,tools/index}.ts", [...BASE, "activities/**"]],
  [SHARED_ACTIVITIES, [...BASE, QUERIES, SERVICES, "packages"]],
  ["activities/**", [...BASE, QUERIES, SERVICES, "packages"]],
  // It loads the table of tools on demand, to check a name.
  ["lib/client/faults.ts", [...BASE, QUERIES, SERVICES, CLIENT, "activities/tools/index.ts"]],
  [CLIENT, [...BASE, QUERIES, SERVICES, STRATEGIES, HARNESSES, "packages"]],
  ["worker/**", [...BASE, QUERIES, SERVICES, CLIENT, "activities/**", "workflows/index.ts", "packages"]],
  // These commands are a worker, or check on one.
  ["cli/commands/{worker,doctor,demo}.ts", [...CLI, "worker/{foreground,health,checks,temporal-program}.ts"]],
  ["cli/{operations,serve}/**", [...CLI, "lib/store/**", QUERIES, "activities/tools/mcp/server/index.ts"]],
  ["cli/{mcp/**,commands/list.ts}", [...CLI, "activities/tools/{index,mcp/server/index}.ts"]],
  ["cli/serve/**", [...CLI, "lib/store/**"]],
  ["cli/**", CLI],
];

const files = ["workflows", "activities", "worker", "cli", "lib"]
  .flatMap((top) => readdirSync(top, { recursive: true }).map((name) => join(top, name)))
  .filter((path) => path.endsWith(".ts"));
const imports = new Map(files.map((file) => [file, importsOf(file)]));

function importsOf(file) {
  const found = readFileSync(file, "utf8").matchAll(
    /(?:^(?:import|export|\})[^;"\n]*? from |^import |\bimport\()"([^"]+)"/gm,
  );
  return [...found].map(([, name]) => {
    if (name === "#engine") return "lib/engine/index.ts";
    return name.startsWith(".") ? join(dirname(file), name).replace(/\.js$/, ".ts") : name;
  });
}

function forbidden(file) {
  const [own, allowed] = RULES.find(([folder]) => minimatch(file, folder)) ?? [];
  if (!own) return [`${file} is in a folder that has no rule.`];
  const isAllowed = (target) =>
    [own, ...allowed].some((glob) => (glob === "packages" ? !imports.has(target) : minimatch(target, glob)));
  return imports.get(file).flatMap((target) => (isAllowed(target) ? [] : `${file} may not import ${target}.`));
}

const problems = files.flatMap(forbidden);
for (const problem of problems) console.error(problem);
process.exitCode = Number(problems.length > 0);
