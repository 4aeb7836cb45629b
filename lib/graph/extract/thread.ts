// The entry of a parsing thread. Batches are answered in the order that they came.
import { on } from "node:events";
import { parentPort } from "node:worker_threads";
import { extractAll } from "./extract.js";

if (parentPort) for await (const [batch] of on(parentPort, "message")) parentPort.postMessage(await extractAll(batch));
