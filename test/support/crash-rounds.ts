import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { spawnHookedService } from "./hooked-service.js";
import { expect } from "./overlap.js";

const HOOK = new URL("crash-rounds-hook.js", import.meta.url).href;
const MAX_KILLS = 200;

/**
 * A crash sweep for a scenario with too many boundaries to give each a run. The runs share them out, and the worker is
 * killed whenever each run is held at one. So no run passes a boundary until the worker has been killed at it.
 */
export async function killAtEveryBoundary(stack, ids, play) {
  const file = join(stack.outside, "held");
  writeFileSync(file, "");
  spawnHookedService(HOOK, { ...stack.env, CRASH_ROUNDS: file });
  await expect.poll(() => stack.outlast.service.status().running).toBe(true);

  const open = new Set(ids);
  const playing = Promise.all(ids.map((id) => play(id).finally(() => open.delete(id))));
  const isHeld = (id) => readFileSync(file, "utf8").includes(`${stack.outlast.service.status().worker?.pid} ${id}\t`);
  // For the message, if a run is stuck.
  const position = async (id) => {
    const below = await stack.outlast.records.children(id).catch(() => []);
    return `${id}: ${below.filter(({ status }) => status !== "completed").map((run) => `${run.id} ${run.status}`)}`;
  };
  let kills = 0;
  for (; kills < MAX_KILLS; kills++) {
    const moving = () => Promise.all([...open].filter((id) => !isHeld(id)).map(position));
    await Promise.race([playing, expect.poll(moving, { interval: 500 }).toEqual([])]);
    if (open.size === 0) break;
    await stack.kill("worker");
  }
  expect([...open]).toEqual([]);
  return { results: await playing, kills, boundaries: readFileSync(file, "utf8").match(/(?<=\t).*/g) };
}
