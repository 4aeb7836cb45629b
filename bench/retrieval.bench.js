// Given an entry of a project's release notes, is a file that the change touched among the first five?
// Needs pip. RETRIEVAL_HALF=tuning runs one half alone: work on the ranking with that, so that the other stays held out.
import { cpSync, existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { execa } from "execa";
import { Graph } from "../dist/lib/graph/graph.js";
import { query } from "../dist/lib/graph/search/query.js";
import { corpusOf } from "../dist/lib/graph/search/rank.js";
import { CACHE, npmInstall } from "./bench.js";

const PEER = join(CACHE, "codegraph");
const PEER_PROGRAM = join(PEER, "node_modules/@colbymchenry/codegraph/npm-shim.js");
const HALVES = process.env.RETRIEVAL_HALF?.split(",") ?? ["tuning", "held-out"];

const django = (version) => ({
  name: "django",
  version,
  asks: ({ release }) => release.startsWith(`${version}.`),
  folder: "django",
  install: (into) => execa("pip", ["install", "--no-deps", "--no-compile", "--target", into, `Django==${version}`]),
});
/** Each is from before the changes that it is asked about, so no fix's own words are in it. */
const PROJECTS = [
  {
    name: "mongoose",
    version: "5.12.0",
    asks: () => true,
    folder: "node_modules/mongoose/lib",
    install: (into) => npmInstall(into, "mongoose@5.12.0"),
  },
  django("3.1"),
  django("3.2"),
];

export default async function (bench) {
  if (!existsSync(PEER_PROGRAM)) await npmInstall(PEER, "@colbymchenry/codegraph@1.6.1");
  const outcomes = [];
  for (const project of PROJECTS) outcomes.push(...(await outcomesOf(bench, project)));

  for (const half of HALVES) {
    const all = outcomes.filter((outcome) => outcome.half === half);
    const groups = {
      all,
      django: all.filter(({ name }) => name === "django"),
      mongoose: all.filter(({ name }) => name === "mongoose"),
      "naming no symbol of the file": all.filter(({ names }) => !names),
    };
    for (const [title, group] of Object.entries(groups)) {
      const share = (tool) => (100 * group.filter(({ found }) => found[tool]).length) / group.length;
      bench.report(`${half}, ${title} (${group.length})`, share("ours"), "%", { least: 75 });
      for (const command of ["query", "explore"]) bench.report(`  codegraph ${command}`, share(command), "%");
    }
  }
}

async function outcomesOf(bench, { name, version, asks, folder, install }) {
  const cached = join(CACHE, `retrieval-${name}-${version}`);
  if (!existsSync(join(cached, folder))) await install(cached);
  const cwd = join(bench.dir, `${name}-${version}`);
  cpSync(join(cached, folder), join(cwd, basename(folder)), { recursive: true });
  const options = { cwd, env: { ...bench.env, DO_NOT_TRACK: "1" }, extendEnv: false, stdin: "ignore" };
  const peer = async (...args) => (await execa(process.execPath, [PEER_PROGRAM, ...args], options)).stdout;
  await execa("git", ["init"], options);
  const graph = await Graph.open(cwd, bench.env);
  const corpus = await corpusOf(graph);
  await peer("init");

  const lines = readFileSync(new URL(`retrieval/${name}.jsonl`, import.meta.url), "utf8")
    .trim()
    .split("\n");
  const questions = lines.map((line) => JSON.parse(line)).filter((each) => asks(each) && HALVES.includes(each.half));
  const outcomes = [];
  for (const { half, files, note } of questions) {
    if (!files.some((path) => corpus.view.file(path))) throw new Error(`${name} ${version} has none of ${files}.`);
    const finds = (paths) => [...new Set(paths)].slice(0, 5).some((path) => files.includes(path));
    const [symbols, explored] = await Promise.all([
      peer("query", "--json", "--limit", "100", "--", note),
      peer("explore", "--max-files", "5", "--", note),
    ]);
    const found = {
      ours: finds((await query(corpus, note)).data.results.map(({ path }) => path)),
      query: finds(JSON.parse(symbols).map(({ node }) => node.filePath)),
      // The files whose source it prints, then those that it only lists.
      explore: finds([...explored.matchAll(/^(?:\*\*`|- )([\w./-]+\.\w+)(?:`\*\*|: )/gm)].map(([, path]) => path)),
    };
    const defined = files.flatMap((path) => corpus.view.nodesIn(path).map((node) => node.name));
    outcomes.push({ name, half, found, names: identifiersIn(note).some((word) => defined.includes(word)) });
  }
  graph.close();
  return outcomes;
}

/** Words that are spelled as code: with an underscore or a capital after the start, or next to a bracket, dot or #. */
function identifiersIn(note) {
  return note.match(/[\w$]+(?:[A-Z_][\w$]*|(?=\(|[.#]\w))|(?<=\w[.#])[\w$]+|(?<= )[A-Z]\w*/g) ?? [];
}
