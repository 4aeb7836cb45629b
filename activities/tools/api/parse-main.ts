// The thread that reads one specification.
import { parentPort, workerData } from "node:worker_threads";
import { catalogOf } from "./parse.js";

parentPort?.postMessage(catalogOf(workerData));
