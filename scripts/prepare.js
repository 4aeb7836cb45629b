// Builds after `npm install` in a clone, before `npm pack`, and when npm installs from a git URL.
import { existsSync } from "node:fs";

// `npm link outlast` also runs this in an installed copy, which is built already and has no source.
if (!existsSync("lib")) process.exit(0);

// It runs this in a linked clone too, where a build would take `dist` away from the runs that are using it.
const isLinking = process.env.npm_command === "link" && process.env.INIT_CWD !== process.cwd();
if (isLinking && existsSync("dist/build.json")) process.exit(0);

// For a git URL, npm passes --global on to the install that should bring the build's tools into its temporary clone.
// That install then overwrites the real one, so no script can make it work.
if (process.env.npm_config_global === "true" && !existsSync("node_modules")) {
  console.error("npm cannot build Outlast during a global install. In a clone, run `npm ci` first.");
  console.error('From a git URL, run: npm install --global "$(npm pack --silent git+URL)"');
  process.exit(1);
}

await import("./build.js");
