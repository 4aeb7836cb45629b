import { readdirSync, readFileSync } from "node:fs";

/** A process on Linux and its descendants, parents first. */
export function familyOf(pid: number): number[] {
  const parents = readdirSync("/proc").flatMap((name) => {
    try {
      const stat = /^\d+$/.test(name) ? readFileSync(`/proc/${name}/stat`, "utf8") : "";
      return stat ? { child: Number(name), parent: Number(stat.slice(stat.lastIndexOf(")")).split(" ")[2]) } : [];
    } catch {
      return [];
    }
  });
  const family = [pid];
  for (const member of family) for (const { child, parent } of parents) if (parent === member) family.push(child);
  return family;
}
