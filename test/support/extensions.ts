import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "./overlap.js";

/** Saves files in the configuration folder's `extensions/`, until the test ends. */
export function install({ home }, files) {
  const folder = join(home, "extensions");
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  onTestFinished(() => {
    for (const made of ["extensions", "data/extensions", "state/guards"])
      rmSync(join(home, made), { recursive: true, force: true });
  });
}

/** The text of an extension whose `setup` is `body`. */
export const extension = (body) => `
  import { appendFileSync } from "node:fs";
  import { z } from "outlast/extension";
  const log = (agent, ...words) => appendFileSync(agent.storage + "/log", words.join(" ") + "\\n");
  export function setup(reg) { ${body} }`;

export function example(path) {
  return readFileSync(new URL(`../../examples/${path}`, import.meta.url), "utf8");
}

/** The lines of a file in an extension's storage. */
export function stored({ home }, path) {
  const file = join(home, "data/extensions", path);
  return existsSync(file) ? readFileSync(file, "utf8").trimEnd().split("\n") : [];
}
