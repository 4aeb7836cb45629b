import type { NextStep, OpenCall } from "#engine";

/** Makes a reply's calls, and stops at the first that does not return `continue`. */
export async function callInOrder(
  calls: readonly OpenCall[],
  make: (call: OpenCall) => Promise<NextStep | null>,
): Promise<NextStep | null> {
  for (const batch of batches(calls)) {
    const results = await Promise.all(batch.map(make));
    const blocked = results.findIndex((result) => result?.next !== "continue");
    if (blocked >= 0) return results[blocked] ?? null;
  }
  return { next: "continue" };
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
