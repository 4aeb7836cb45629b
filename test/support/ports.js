import { areFree } from "../../dist/worker/temporal-server.js";

/** Below those that the kernel gives out, so that no other listener or connection is handed one of ours meanwhile. */
const FIRST = 20_000;
const COUNT = 12_000;
/** Test processes run side by side, and each begins at a place of its own. */
let next = process.pid * 40;

/** For a server that binds its port later, or again after it was killed. */
export async function reservePort() {
  for (let tries = 0; tries < 100; tries++) {
    const port = FIRST + (next++ % COUNT);
    if (await areFree({ port })) return port;
  }
  throw new Error("No port is free.");
}

export async function temporalPorts() {
  return { grpc: await reservePort(), http: await reservePort(), ui: await reservePort() };
}
