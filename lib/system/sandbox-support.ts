import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { INSTALL_SANDBOX, messageOf, oneLine, type Variables, WILDCARD } from "#engine";
import { onPath, pathOutside } from "./programs.js";

const TIMEOUT_MS = 20_000;
const TRIAL = ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-net", "--unshare-pid", "--unshare-user"];

export function brokenSandbox(problem: string): string {
  return `the sandbox does not work here (${oneLine(problem, 200)}). ${INSTALL_SANDBOX}`;
}

/** Why this machine cannot confine commands in `roots`. It takes milliseconds, so a client can ask before each run. */
export async function missingSupport(env: Variables, roots: readonly string[]): Promise<string | undefined> {
  if (process.platform !== "linux") {
    const odd = roots.find((root) => WILDCARD.test(root));
    return odd && `this system's sandbox cannot open ${odd}, whose path holds * ? [ or ]. Rename the folder.`;
  }
  const PATH = pathOutside(roots, env);
  const [bwrap, socat] = ["bwrap", "socat"].map((name) => onPath(name, { PATH }));
  if (!bwrap || !socat) return brokenSandbox(`${bwrap ? "socat" : "bubblewrap"} is not on PATH`);
  return promisify(execFile)(bwrap, [...TRIAL, "--proc", "/proc", socat, "-V"], { env: {}, timeout: TIMEOUT_MS }).then(
    () => (onPath("nsenter", { PATH }) ? undefined : brokenSandbox("nsenter, of util-linux, is not on PATH")),
    (error) => brokenSandbox(error.stderr || messageOf(error)),
  );
}
