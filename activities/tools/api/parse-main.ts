// The thread that parses one specification.
import { parentPort, workerData } from "node:worker_threads";
import { catalogOf } from "./parse.js";

parentPort?.postMessage(catalogOf(workerData));
