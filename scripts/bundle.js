// Finding and reading modules is most of a start, so each program is joined into a few files.
import { readdir } from "node:fs/promises";
import { isAbsolute, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

/** These are loaded at most starts, or are hundreds of small modules. Every other package is imported from where npm installs it. */
const BUNDLED = [
  ...["@anthropic-ai/sdk", "@earendil-works/pi-tui", "@modelcontextprotocol/sdk", "@oclif/core"],
  ...["croner", "csv-parse", "diff", "dotenv", "execa", "kysely", "lru-cache", "minimatch", "openai"],
  ...["smol-toml", "yaml", "zod"],
];

const ALIASES = {
  "@oclif/core$": fileURLToPath(new URL("oclif.js", import.meta.url)),
  // Its entry for Node is CommonJS, from which nothing unused can be dropped.
  yaml: fileURLToPath(new URL("browser/index.js", import.meta.resolve("yaml/package.json"))),
};

/** Builds dist/ from the compiler's output in the folder `compiled`. */
export async function bundle(compiled) {
  const { PROGRAMS } = await import(`../${compiled}/lib/system/installation.js`);
  const modules = (await readdir(compiled, { recursive: true }))
    .filter((file) => file.endsWith(".js"))
    .map((file) => file.slice(0, -".js".length).replaceAll("\\", "/"));
  const path = (source) => resolve(compiled, `${source}.js`);
  const entry = ({ source, address = source }) => ({ [address]: path(source) });
  const entries = (sources) => Object.assign({}, ...sources.map((source) => entry({ source })));

  // A group is one file: some modules and all that they import, less what an earlier group has taken.
  const group = (name, ...sources) => ({ name, test: (id) => sources.some((source) => id === path(source)) });
  const packageGroup = (name) => ({ name: `vendor/${name}`, test: `node_modules/${name}/` });
  // The entry stays out: it awaits modules that import the group, which would then wait for it.
  const startGroup = ({ source }) => ({ name: "start", tags: ["$initial"], test: (id) => id !== path(source) });

  // An extension's process must have the same zod as the `outlast/extension` that the extension imports.
  const { extension, worker, ...others } = PROGRAMS;
  const cli = modules.filter((name) => name === "cli/main" || name.startsWith("cli/commands/"));
  const apart = [...cli, ...Object.values({ worker, ...others }).map(({ source }) => source)];

  // The crash tests wrap the journal that the worker uses.
  const journal = { source: "lib/store/journal", address: "bundled/worker/journal" };

  // Apart, because code that they shared would be cut into a file for each set of programs that uses it.
  await Promise.all([
    // Every module is an entry, so a test that imports one gets the instance that the package's exports use.
    write("library", { ...entries(modules.filter((name) => !apart.includes(name))), ...entry(extension) }, [
      group("extension", "lib/extensions/api", "lib/extensions/registry"),
      group("graph", "lib/graph/graph"),
      group("client", "lib/client/index"),
    ]),
    write("cli", entries(cli), [
      group("main", "cli/main"),
      group("graph", "cli/graph-command"),
      // Or a graph command that checks its input would load the whole client.
      packageGroup("zod"),
      group("client", "cli/command", "cli/flags/run", "cli/render/events"),
    ]),
    // In files of their own, so that a profile tells their time from ours.
    write("worker", { ...entry(worker), ...entry(journal) }, ["kysely", "openai", "zod"].map(packageGroup)),
    ...Object.entries(others).map(([name, program]) => write(name, entry(program), [startGroup(program)])),
  ]);
}

function write(name, input, groups = []) {
  return build({
    input,
    platform: "node",
    external: isExternal,
    preserveEntrySignatures: "allow-extension",
    // A module that one program loads lazily may be among the first that another loads.
    checks: { ineffectiveDynamicImport: false },
    // The engine is pure, so a program takes from `#engine` only the modules whose names it uses.
    treeshake: { moduleSideEffects: [{ test: /\/lib\/engine\/[\w-]+\.js$/, sideEffects: false }] },
    resolve: { alias: ALIASES },
    output: {
      dir: "dist",
      chunkFileNames: `bundled/${name}/[name]-[hash].js`,
      codeSplitting: { groups },
      // An error is known by the name of its class.
      keepNames: true,
      comments: { legal: true, jsdoc: false, annotation: false },
    },
  });
}

function isExternal(id, importer) {
  // oclif looks for it only to run commands from their source.
  if (id === "typescript") return true;
  if (id === "#engine" || id.startsWith(".") || isAbsolute(id) || relative(".", importer).includes("node_modules"))
    return false;
  return !BUNDLED.some((name) => id === name || id.startsWith(`${name}/`));
}
