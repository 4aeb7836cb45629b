import { spawn } from "node:child_process";
import { locateHome } from "../../dist/lib/system/home.js";
import { thisBuild } from "../../dist/lib/system/service-record.js";

/** Starts the service of `env`'s home with the module at the URL `hook` preloaded. It does not wait for it to be ready. */
export function spawnHookedService(hook, env) {
  const args = ["--import", hook, thisBuild().entry, JSON.stringify(locateHome(env))];
  spawn(process.execPath, args, { env, stdio: "ignore" }).unref();
}
