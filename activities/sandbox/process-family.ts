import { readdirSync, readFileSync } from "node:fs";
import { unlessGone } from "./sockets.js";

/** A process on Linux and its descendants, parents first. */
export function familyOf(pid: number): number[] {
  const parents = readdirSync("/proc").flatMap((name) => {
    const stat = /^\d+$/.test(name) && unlessGone(() => readFileSync(`/proc/${name}/stat`, "utf8"));
    return stat ? { child: Number(name), parent: Number(stat.slice(stat.lastIndexOf(")")).split(" ")[2]) } : [];
  });
  const family = [pid];
  for (const member of family) for (const { child, parent } of parents) if (parent === member) family.push(child);
  return family;
}
