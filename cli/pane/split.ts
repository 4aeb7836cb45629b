import { spawnSync } from "node:child_process";
import { OutlastError, type Variables } from "#engine";
import { packagePath } from "../../lib/system/installation.js";

const BIN = packagePath("bin/outlast.js");
const COLUMNS = "40";
/** A new tmux pane has the server's environment, and not ours. These go on a command line, so none may be a secret. */
const PASSED_ON = /^(OUTLAST_(HOME|THEME)|TEMPORAL_(ADDRESS|NAMESPACE)|XDG_\w+_HOME|HOME|PATH|NO_COLOR|COLORTERM)$/;

export interface OpenPane {
  /** Shows another conversation. A pane that the user has closed stays closed, and this returns false. */
  show(run: string | undefined): boolean;
  /** False if it was closed already. */
  close(): boolean;
}

/** Opens `outlast pane` in a tmux split beside this program, which keeps the keyboard. Without tmux, it says what to run. */
export function openPane(run: string | undefined, env: Variables = process.env): OpenPane {
  if (!env.TMUX)
    throw new OutlastError(`This is not tmux. Run \`outlast pane${run ? ` ${run}` : ""}\` in another terminal.`);
  const program = (shown: string | undefined): string[] => [
    ...Object.entries(env).flatMap(([name, value]) => (PASSED_ON.test(name) ? ["-e", `${name}=${value}`] : [])),
    // tmux reads a folder as a format.
    ...["-c", process.cwd().replaceAll("#", "##"), process.execPath, BIN, "pane", ...(shown ? [shown] : [])],
  ];
  const id = split(["-h", "-d", "-l", COLUMNS, ...program(run)], env);
  const succeeds = (words: string[]): boolean => !tmux(words, env).failed;
  return {
    show: (another) => succeeds(["respawn-pane", "-k", "-t", id, ...program(another)]),
    close: () => succeeds(["kill-pane", "-t", id]),
  };
}

/** Follows a file in a tmux split below this program. */
export function followLog(path: string): void {
  if (!process.env.TMUX) throw new OutlastError(`This is not tmux. In another terminal: less +F ${path}`);
  split(["-v", "less", "+F", "--", path], process.env);
}

/** Returns the new pane's id. */
function split(words: string[], env: Variables): string {
  const beside = env.TMUX_PANE ? ["-t", env.TMUX_PANE] : [];
  const { failed, stdout, stderr } = tmux(["split-window", "-P", "-F", "#{pane_id}", ...beside, ...words], env);
  if (failed) throw new OutlastError(`tmux could not split the window: ${stderr || "it did not start"}.`);
  return stdout;
}

/** Synchronous, so that a pane can be closed as the process exits. */
function tmux(words: string[], env: Variables): { failed: boolean; stdout: string; stderr: string } {
  // A word that ends in a semicolon would end the command.
  const escaped = words.map((word) => word.replace(/;$/, "\\;"));
  const { status, stdout, stderr } = spawnSync("tmux", escaped, { env, encoding: "utf8", timeout: 5000 });
  return { failed: status !== 0, stdout: stdout?.trim(), stderr: stderr?.trim() };
}
