import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { Client, Connection } from "@temporalio/client";
import { endingOf } from "../../dist/worker/kept-alive.js";
import { choosePorts, serverIsUp, startServer } from "../../dist/worker/temporal-server.js";
import { tool } from "./stack.js";

const QUEUE = "outlast-0a1b2c3d";
const SCRIPTS = {
  turn: [{ calls: [tool("ls")] }, { text: "Looked." }],
  approval: [{ calls: [tool("create_file", { path: "a.txt", text: "a" })] }, { text: "Done." }],
};
const WORKFLOWS = {
  turn: ["turn", "approval", "fleet/r1-a0", "fleet/r1-a1", "fleet/r1-a2"],
  fleet: ["fleet"],
  faults: ["fleet#faults"],
};

/**
 * Makes the stack's home one that version 0.1.0 left: `turn` is in a model call, `approval` waits for a person, and `fleet`
 * is in its first round, with a timed fault still to come. Their workflows are open on that version's task queue.
 */
export async function restoreReleasedHome({ home, outside, env }) {
  const [data, environments] = [join(home, "data"), join(home, "state/environments")];
  for (const folder of [data, environments]) mkdirSync(folder, { recursive: true });
  const dump = readFileSync(new URL("../fixtures/store-0.1.0.sql", import.meta.url), "utf8");
  const store = new DatabaseSync(join(data, "store.db"), { enableForeignKeyConstraints: false });
  store.exec(dump.replaceAll("@FOLDER@", outside));
  store.close();
  writeFileSync(join(data, "task-queue"), QUEUE);
  writeFileSync(join(data, "signing.key"), "k".repeat(32));
  for (const [name, script] of Object.entries(SCRIPTS))
    writeFileSync(join(outside, `${name}.json`), JSON.stringify(script));
  for (const run of ["turn", "approval", "fleet"])
    writeFileSync(join(environments, `${run}.json`), JSON.stringify({ settings: env, shell: env, withheld: [] }));

  const ports = await choosePorts();
  const server = startServer(env.OUTLAST_TEMPORAL_BIN, { data }, ports, () => {});
  const ended = endingOf(server);
  try {
    await serverIsUp(ports, AbortSignal.timeout(60_000));
    const connection = await Connection.connect({ address: `127.0.0.1:${ports.grpc}` });
    for (const [type, ids] of Object.entries(WORKFLOWS))
      for (const workflowId of ids)
        await new Client({ connection }).workflow.start(type, { workflowId, taskQueue: QUEUE });
    await connection.close();
  } finally {
    server.kill("SIGKILL");
    await ended;
  }
}
