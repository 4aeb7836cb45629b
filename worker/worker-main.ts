// The worker as the supervisor runs it. It is told the embedded server's address, and ends when its supervisor does.
import { once } from "node:events";
import type { Home } from "../lib/system/home.js";
import { followParent, runForParent } from "./child-worker.js";

const signal = followParent();

const embedded = process.env.TEMPORAL_ADDRESS
  ? undefined
  : once(process, "message").then(([address]) => String(address));
if (embedded) process.send?.("loaded");
await runForParent({ home: JSON.parse(process.argv[2] ?? "") as Home, settings: process.env, embedded, signal });
