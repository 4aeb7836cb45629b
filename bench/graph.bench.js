// Whole processes, beside codegraph. Needs pip, and GNU time for peak memory. GRAPH_PARTS=rxjs,pip,django,effect,tenfold picks parts.
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { BIN, CACHE, median, megabytesIn, npmInstall, seconds } from "./bench.js";

const PEER = join(CACHE, "codegraph");
const GOALS = { build: 0.6, update: 0.25, query: 1, size: 0.5, memory: 1 };
const PROJECTS = {
  rxjs: {
    title: "rxjs 7.8.2",
    folder: "node_modules/rxjs/src",
    install: (into) => npmInstall(into, "rxjs@7.8.2"),
    edited: "src/internal/Observable.ts",
    addition: (round) => `\nexport const added${round} = () => pipeFromArray([]);\n`,
    question: "how is a failed source subscribed to again",
    goals: GOALS,
  },
  pip: {
    title: "pip 23.3.2",
    folder: "pip",
    install: (into) => pipInstall(into, "pip==23.3.2"),
    edited: "pip/_internal/utils/misc.py",
    addition: (round) => `\n\ndef added_${round}(path):\n    return normalize_path(path)\n`,
    question: "how is the hash of a download checked",
    goals: GOALS,
  },
  django: {
    title: "Django 3.2",
    folder: "django",
    install: (into) => pipInstall(into, "Django==3.2"),
    edited: "django/db/models/query.py",
    addition: (round) => `\n\ndef added_${round}(rows):\n    return prefetch_related_objects(rows)\n`,
    question: "how are related objects fetched ahead of time",
    goals: GOALS,
  },
  effect: {
    title: "effect 3.10",
    folder: "node_modules/effect/src",
    install: (into) => npmInstall(into, "effect@3.10.0"),
    edited: "src/internal/queue.ts",
    addition: (round) => `\nexport const added${round} = () => unbounded()\n`,
    question: "how does a queue push back when it is full",
    goals: {},
  },
};
const UNITS = { build: "s", update: "s", query: "s", size: "MB", memory: "MB" };

const OURS = {
  program: BIN,
  folder: ".git/outlast",
  build: ["graph", "init", "--no-hooks", "--no-claude-hooks"],
  update: ["graph", "update"],
  query: ["graph", "query"],
};
const THEIRS = {
  program: join(PEER, "node_modules/@colbymchenry/codegraph/npm-shim.js"),
  folder: ".codegraph",
  build: ["init"],
  update: ["sync"],
  query: ["query"],
};

export default async function (bench) {
  const parts = process.env.GRAPH_PARTS?.split(",") ?? [...Object.keys(PROJECTS), "tenfold"];
  if (!existsSync(THEIRS.program)) await npmInstall(PEER, "@colbymchenry/codegraph@1.6.1");

  for (const name of parts.filter((part) => part in PROJECTS)) {
    const project = PROJECTS[name];
    const source = await sourceOf(name);
    const fill = (dir) => cpSync(source, join(dir, project.edited.split("/")[0]), { recursive: true });
    const ours = await measure(bench, OURS, project, fill);
    const theirs = await measure(bench, THEIRS, project, fill);
    for (const [figure, unit] of Object.entries(UNITS)) {
      bench.report(`${project.title}: ${figure}`, ours[figure], unit);
      bench.report("  codegraph", theirs[figure], unit);
      bench.report("  ours over codegraph's", ours[figure] / theirs[figure], "×", { most: project.goals[figure] });
    }
  }

  if (!parts.includes("tenfold")) return;
  const source = await sourceOf("django");
  const project = { ...PROJECTS.django, edited: "django0/db/models/query.py" };
  const one = await measure(bench, OURS, project, (dir) => renamedCopies(source, dir, 1));
  const ten = await measure(bench, OURS, project, (dir) => renamedCopies(source, dir, 10));
  for (const figure of Object.keys(UNITS)) {
    bench.report(`ten Djangos over one: ${figure}`, ten[figure] / one[figure], "×", { most: 12 });
  }
}

async function measure(bench, tool, { edited, addition, question }, fill) {
  const cwd = bench.dir;
  const options = { cwd, env: { ...bench.env, DO_NOT_TRACK: "1" }, extendEnv: false, stdin: "ignore" };
  rmSync(cwd, { recursive: true });
  mkdirSync(cwd);
  fill(cwd);
  const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"];
  for (const args of [["init"], ["add", "."], ["commit", "-qm", "Start"]]) {
    await execa("git", [...identity, ...args], options);
  }

  const peak = join(bench.folder, "peak");
  const run = (...args) =>
    seconds(() => execa("time", ["-f", "%M", "-o", peak, process.execPath, tool.program, ...args], options));
  const build = await median(5, () => {
    rmSync(join(cwd, tool.folder), { recursive: true, force: true });
    return run(...tool.build);
  });
  const memory = Number(readFileSync(peak, "utf8")) / 1024;
  const size = megabytesIn(join(cwd, tool.folder));
  // A new function, in a file that much else depends on.
  const update = await median(5, (round) => {
    appendFileSync(join(cwd, edited), addition(round));
    return run(...tool.update);
  });
  return { build, update, query: await median(5, () => run(...tool.query, question)), size, memory };
}

function pipInstall(into, requirement) {
  return execa("pip", ["install", "--no-deps", "--no-compile", "--target", into, requirement]);
}

async function sourceOf(name) {
  const into = join(CACHE, `graph-${name}`);
  const source = join(into, PROJECTS[name].folder);
  if (!existsSync(source)) await PROJECTS[name].install(into);
  return source;
}

/** Each copy imports only itself, and no two files are alike, so that the cache of blobs saves nothing. */
function renamedCopies(source, dir, count) {
  for (const name of readdirSync(source, { recursive: true }).filter((each) => each.endsWith(".py"))) {
    const text = readFileSync(join(source, name), "utf8");
    for (let copy = 0; copy < count; copy++) {
      const path = join(dir, `django${copy}`, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, `${text.replace(/\bdjango\b/g, `django${copy}`)}# ${copy}\n`);
    }
  }
}
