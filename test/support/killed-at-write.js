// Preloaded into a command, which it kills just before its KILL_AT-th change to a file under KILL_IN.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

let left = Number(process.env.KILL_AT);
for (const name of [
  "writeFileSync",
  "symlinkSync",
  "renameSync",
  "unlinkSync",
  "mkdirSync",
  "rmdirSync",
  "chmodSync",
]) {
  const real = fs[name];
  fs[name] = (...args) => {
    const path = String(args[name === "symlinkSync" ? 1 : 0]);
    if (path.startsWith(process.env.KILL_IN) && --left === 0) process.kill(process.pid, "SIGKILL");
    return real(...args);
  };
}
syncBuiltinESMExports();
