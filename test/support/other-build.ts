import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { expect } from "./overlap.js";
import { BIN } from "./stack.js";

const DRIVE = "async function drive(input, advance) {";

/**
 * Installs a copy of the product as `version`, whose every workflow first runs `prelude`. Gives its command, where a last
 * argument that is an object is added to the environment.
 */
export function otherBuild(stack, version, prelude = "") {
  const root = join(stack.outside, `outlast-${version}`);
  for (const name of ["bin", "dist", "package.json", "oclif.manifest.json"])
    cpSync(resolve(BIN, "../..", name), join(root, name), { recursive: true });
  symlinkSync(resolve(BIN, "../../node_modules"), join(root, "node_modules"));
  writeFileSync(join(root, "dist/build.json"), JSON.stringify({ version, built_at: 0 }));

  const bundle = join(root, "dist/workflow-bundle.js");
  const code = readFileSync(bundle, "utf8");
  expect(code.includes(DRIVE)).toBe(true);
  const sdk = /(_temporalio_workflow__WEBPACK_IMPORTED_MODULE_\d+__)\.workflowInfo/.exec(code.split(DRIVE)[1])[1];
  writeFileSync(bundle, code.replace(DRIVE, prelude ? `${DRIVE} { const sdk = ${sdk}; ${prelude} }` : DRIVE));

  return (...args) => {
    const env = { ...stack.env, ...(typeof args.at(-1) === "object" ? args.pop() : {}) };
    const options = { cwd: stack.dir, env, extendEnv: false, reject: false };
    return execa(process.execPath, [join(root, "bin/outlast.js"), ...args], options);
  };
}

/** A change after which no history of the real build can be replayed. */
export const EXTRA_TIMER = "await sdk.sleep(1);";
