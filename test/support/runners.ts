import { execFileSync } from "node:child_process";

/** The live runners of a home, each with the folder of its run's commands. */
export function runnersOf(home: string): Array<{ pid: number; folder: string }> {
  const listed = execFileSync("ps", ["-Aww", "-o", "pid=,args="], { encoding: "utf8" });
  return [...listed.matchAll(/^ *(\d+) .*\/runner-main\.js (\S+)/gm)]
    .map(([, pid, folder]) => ({ pid: Number(pid), folder }))
    .filter(({ folder }) => folder.startsWith(`${home}/`));
}
