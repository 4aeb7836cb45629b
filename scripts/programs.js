import { readdir } from "node:fs/promises";
import { dirname, relative, resolve } from "node:path";
import { build } from "rolldown";

/**
 * Replaces each program in dist with a bundle of the modules that it imports, of which there are hundreds. The library's
 * stay as they are. Each bundle is built on its own, because shared ones would be cut into as many pieces as before.
 */
export async function bundlePrograms() {
  const commands = (await readdir("dist/cli/commands", { recursive: true })).filter((name) => name.endsWith(".js"));
  const cli = ["cli/main.js", ...commands.map((name) => `cli/commands/${name}`)];
  await Promise.all([
    bundle("cli", entries(cli)),
    // The crash tests wrap the journal that the worker uses.
    bundle("worker", {
      ...entries(["worker/worker-main.js"]),
      "bundled/worker/journal.js": "dist/lib/store/journal.js",
    }),
    bundle("supervisor", entries(["worker/supervisor-main.js"])),
    bundle("runner", entries(["activities/sandbox/runner-main.js"])),
    bundle("reader", entries(["activities/tools/graph/reader-main.js"])),
  ]);
}

const entries = (names) => Object.fromEntries(names.map((name) => [name, `dist/${name}`]));

function bundle(name, input) {
  return build({
    input,
    platform: "node",
    plugins: [keepPlaces],
    output: { dir: "dist", entryFileNames: "[name]", chunkFileNames: `bundled/${name}/[name]-[hash].js` },
  });
}

/** Packages stay where they are. Modules find files beside themselves, so each keeps the address that it had. */
const keepPlaces = {
  name: "keep-places",
  resolveId(id, from) {
    if (!from) return null;
    if (!id.startsWith(".")) return { id, external: true };
    const path = relative("dist", resolve(dirname(from), id));
    return path.startsWith("vendor/") ? { id: `@dist/${path}`, external: true } : null;
  },
  transform: (code, id) =>
    code.replaceAll("import.meta.url", `new URL("@dist/${relative("dist", id)}", import.meta.url).href`),
  renderChunk: (code, { fileName }) => code.replaceAll('"@dist/', `"${relative(dirname(fileName), ".")}/`),
};
