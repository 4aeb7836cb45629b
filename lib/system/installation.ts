// Where Outlast's own files are. Bundling moves modules, so none may look for a file beside itself.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

export const PACKAGE_ROOT = dirname(createRequire(import.meta.url).resolve("#package"));

export function packagePath(path: string): string {
  return join(PACKAGE_ROOT, path);
}

/** The modules that are loaded by path. Each is built to its `address` in dist/, which is by default its source's. */
export const PROGRAMS = {
  // The service's record holds this address, and a service that outlives an upgrade starts the next three by theirs.
  supervisor: { source: "worker/supervisor-main" },
  worker: { source: "worker/worker-main" },
  treeWorker: { source: "worker/tree-worker-main" },
  runner: { source: "activities/sandbox/runner-main" },
  modelServer: { source: "worker/llama/main" },
  // `outlast graph init` has written this address into users' repositories.
  graphHook: { source: "lib/graph/hooks/main", address: "graph/hooks/main" },
  graphReader: { source: "activities/tools/graph/reader-main" },
  graphParser: { source: "lib/graph/extract/thread" },
  apiParser: { source: "activities/tools/api/parse-main" },
  pageParser: { source: "activities/tools/web/parse-main" },
  extension: { source: "lib/extensions/main" },
  extensionLoader: { source: "lib/extensions/typescript" },
  opencodePlugin: { source: "activities/harnesses/opencode-plugin" },
  piExtension: { source: "activities/harnesses/pi-extension" },
};

export type ProgramName = keyof typeof PROGRAMS;

export function programPath(name: ProgramName): string {
  const { source, address = source }: { source: string; address?: string } = PROGRAMS[name];
  return packagePath(`dist/${address}.js`);
}
