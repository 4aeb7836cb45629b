import { execFileSync, spawnSync } from "node:child_process";
import { basename } from "node:path";

/** The live runners of a home, each with the folder of its run's commands. */
export function runnersOf(home: string): Array<{ pid: number; folder: string }> {
  const listed = execFileSync("ps", ["-Aww", "-o", "pid=,args="], { encoding: "utf8" });
  return [...listed.matchAll(/^ *(\d+) .*\/runner-main\.js (\S+)/gm)]
    .map(([, pid, folder]) => ({ pid: Number(pid), folder }))
    .filter(({ folder }) => folder.startsWith(`${home}/`));
}

/** Gives how many there were. One that is idle may end by itself meanwhile. */
export function killRunners(home: string, run = /./): number {
  const pids = runnersOf(home).filter(({ folder }) => run.test(basename(folder)));
  return pids.filter(({ pid }) => spawnSync("/bin/sh", ["-c", `kill -s KILL ${pid}`]).status === 0).length;
}
