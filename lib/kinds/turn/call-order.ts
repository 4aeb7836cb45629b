import type { OpenCall, Verdict } from "../../engine/contract.js";

/** Makes a reply's calls, and stops at the first whose verdict is not to carry on. */
export async function callInOrder(
  calls: readonly OpenCall[],
  make: (call: OpenCall) => Promise<Verdict | null>,
): Promise<Verdict | null> {
  for (const batch of batches(calls)) {
    const verdicts = await Promise.all(batch.map(make));
    const blocked = verdicts.findIndex((verdict) => verdict?.next !== "think");
    if (blocked >= 0) return verdicts[blocked] ?? null;
  }
  return { next: "think" };
}

/** Neighbouring reads run together. Anything else runs alone, in the order that the model gave. */
function batches(calls: readonly OpenCall[]): OpenCall[][] {
  const groups: OpenCall[][] = [];
  for (const call of calls) {
    const last = groups.at(-1);
    if ((call.lane === "read" || call.lane === "web") && last?.[0]?.lane === call.lane) last.push(call);
    else groups.push([call]);
  }
  return groups;
}
