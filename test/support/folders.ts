import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { execaSync } from "execa";

export function git(cwd, ...args) {
  return execaSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd }).stdout;
}

/** Runs a script as the stack's user would. */
export function sh(stack, script, cwd = stack.dir) {
  return execaSync("bash", ["-ec", script], { cwd, env: stack.env, extendEnv: false }).stdout;
}

export function commitAll(folder) {
  git(folder, "init", "-q");
  git(folder, "add", "-A");
  git(folder, "commit", "-qm", "First");
}

/** Every name, mode and byte under a folder, git's own included. */
export function contents(folder) {
  const bytes = (name) => Buffer.concat([Buffer.from(folder), Buffer.from(`/${name}`, "latin1")]);
  const walk = (prefix) =>
    readdirSync(bytes(prefix), "latin1").flatMap((child) => {
      const name = prefix + child;
      const found = lstatSync(bytes(name));
      if (found.isDirectory()) return walk(`${name}/`);
      return [
        [name, `${found.mode.toString(8)} ${(found.isFile() ? readFileSync : readlinkSync)(bytes(name), "latin1")}`],
      ];
    });
  return Object.fromEntries(walk(""));
}
