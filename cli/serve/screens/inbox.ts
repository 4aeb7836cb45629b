import { findingKey, haltKey } from "../../../lib/client/inbox.js";
import type { Outlast } from "../../../lib/client/index.js";
import { view } from "../../../lib/client/resolve.js";
import type { Store } from "../../../lib/store/store.js";
import { findingCard, scheduleCard } from "./cards.js";
import { haltNeed, needsOf } from "./needs.js";
import { rowsOf } from "./rows.js";
import type { InboxScreen, Need } from "./schemas.js";

const SHOWN = { halted: 15, findings: 15, working: 10, finished: 6 };

export async function inboxScreen({ inbox, schedules }: Outlast, store: Store): Promise<InboxScreen> {
  const { asking, halted, findings, cleared } = await inbox.contents();
  const needs: Need[] = [];
  for (const run of asking) needs.push(...(await needsOf(store, run)));
  for (const run of halted.slice(0, SHOWN.halted)) {
    const shown = await view(store, run);
    // A work run's failed tasks say more than the run does, and each can be tried again by itself.
    const ofTasks = (await needsOf(store, shown)).filter(({ type, key }) => type === "halt" && !cleared.has(key));
    // Clearing the last of them clears the run too.
    const own = ofTasks.map((need) => (ofTasks.length > 1 ? need : { ...need, key: `${need.key} ${haltKey(run)}` }));
    needs.push(...(own.length > 0 ? own : [haltNeed(shown, run)]));
  }
  const listed = { asides: false, beats: false };
  const running = await store.runs.list({ ...listed, statuses: ["running"], limit: SHOWN.working });
  return {
    needs: needs
      .filter(({ key }) => !cleared.has(key))
      .sort((a, b) => Number(a.type === "halt") - Number(b.type === "halt")),
    more: [...halted.slice(SHOWN.halted).map(haltKey), ...findings.slice(SHOWN.findings).map(findingKey)],
    findings: findings.slice(0, SHOWN.findings).map(findingCard),
    schedules: (await schedules.list()).filter(({ cause, failures }) => cause && failures > 0).map(scheduleCard),
    working: (await rowsOf(store, running)).filter(({ status }) => status === "running"),
    finished: await rowsOf(store, await store.runs.list({ ...listed, statuses: ["completed"], limit: SHOWN.finished })),
  };
}
