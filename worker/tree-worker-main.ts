// The worker of one tree of runs. The machine's worker sends it its setup, and it ends when that worker does.
import { once } from "node:events";
import { die, followParent, runForParent } from "./child-worker.js";
import type { TreeSetup } from "./tree-workers.js";

const signal = followParent();
if (!process.connected) die();

process.send?.("loaded");
const [{ address, ...setup }] = (await once(process, "message")) as [TreeSetup];
await runForParent({ ...setup, embedded: address === undefined ? undefined : Promise.resolve(address), signal });
