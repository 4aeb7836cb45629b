// Compiles the source, then does ahead of time what would slow every start: the bundles and the command index.
// Each program is joined into a few files, because finding modules would be over half of a command's start-up.
import { rm, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { Plugin, settings } from "@oclif/core";
import { bundleWorkflowCode, DefaultLogger } from "@temporalio/worker";
import { execa } from "execa";
import { buildWeb } from "./build-web.js";
import { bundle } from "./bundle.js";
import { packGrammars } from "./pack-grammars.js";

/** The `outDir` of tsconfig.json. */
const COMPILED = "dist/compiled";
const root = fileURLToPath(new URL("..", import.meta.url));
process.chdir(root);

// First, and written again last: a running worker waits while it is missing.
await rm("dist/build.json", { force: true });
await rm("dist", { recursive: true, force: true });
await execa("tsc", { preferLocal: true, stdio: "inherit" }).catch(() => process.exit(1));

const [{ code }] = await Promise.all([
  bundleWorkflowCode({
    workflowsPath: `${root}${COMPILED}/workflows/index.js`,
    logger: new DefaultLogger("WARN"),
    // The engine is pure, so the bundle takes from `#engine` only the modules whose names it uses.
    webpackConfigHook: (config) => ({
      ...config,
      module: { ...config.module, rules: [...config.module.rules, { test: /\/lib\/engine\//, sideEffects: false }] },
      optimization: { ...config.optimization, sideEffects: true },
    }),
    // Otherwise every workflow would evaluate them anew. So no module may keep a workflow's state.
    preloadModules: ["no-stacks.js", "index.js"].map((name) => `${root}${COMPILED}/workflows/${name}`),
  }),
  bundle(COMPILED),
  buildWeb(),
  packGrammars(),
]);
await writeFile("dist/workflow-bundle.js", code);
await rm(COMPILED, { recursive: true });

settings.enableAutoTranspile = false;
const plugin = new Plugin({ root, type: "core", ignoreManifest: true, errorOnManifestCreate: true });
await plugin.load();
await writeFile("oclif.manifest.json", JSON.stringify(plugin.manifest));
await writeFile("dist/build.json", JSON.stringify({ version: plugin.version, built_at: Date.now() }));
