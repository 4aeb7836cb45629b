import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { deflateSync } from "node:zlib";
import { DatabaseSync } from "@photostructure/sqlite";
import { Client, Connection } from "@temporalio/client";
import { waitForExit } from "../../dist/worker/supervised-process.js";
import { serverIsUp, startServer } from "../../dist/worker/temporal-server.js";
import { KEY } from "./model-server.js";
import { temporalPorts } from "./ports.js";

/**
 * Restores the home and the projects that test/fixtures/record.js saved from a release, beside one another. Gives the
 * projects' parent `folder`, what the release `printed`, by command, and the ids of its open `executions`, by workflow.
 */
export async function restoreReleasedHome({ home, env, model }, version) {
  const folder = dirname(home);
  const values = { FOLDER: folder, MODEL: model.url, KEY, TEMPORAL: env.OUTLAST_TEMPORAL_BIN, PATH: env.PATH };
  const read = (name) =>
    readFileSync(new URL(`../fixtures/${version}/${name}`, import.meta.url), "utf8")
      .replace(/@([A-Z]+)@/g, (_, name) => values[name])
      .replace(/@SHA256:(\d+)\((.*?)\)@/g, (_, length, text) =>
        createHash("sha256").update(text).digest("hex").slice(0, length),
      );
  const rows = (name) =>
    read(`${name}.jsonl`)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));

  for (const { name, mode, sql, text, base64 } of rows("files")) {
    const path = join(folder, name);
    if (sql) restoreDatabase(path, read(sql));
    else if (text === undefined && base64 === undefined) mkdirSync(path, { recursive: true, mode });
    else writeFileSync(path, text ?? Buffer.from(base64, "base64"), { mode });
  }
  writeFileSync(join(home, "data/signing.key"), "k".repeat(32));
  const executions = await openWorkflows(env.OUTLAST_TEMPORAL_BIN, join(home, "data"), rows("workflows"));
  return { folder, executions, printed: Object.fromEntries(rows("printed")) };
}

function restoreDatabase(path, sql) {
  const db = new DatabaseSync(path, { enableForeignKeyConstraints: false });
  // A full-text index is restored as the release wrote it, into tables that SQLite otherwise keeps to itself.
  db.enableDefensive(false);
  db.function("deflate", (text) => deflateSync(text));
  db.exec(`pragma journal_mode = wal; begin; ${sql} commit;`);
  db.close();
}

/** Temporal's database is too large to keep, so the workflows that were open are started again on the release's queue. */
async function openWorkflows(program, data, workflows) {
  const ports = await temporalPorts();
  const server = startServer(program, { data }, ports, () => {});
  const ended = waitForExit(server);
  try {
    await serverIsUp(ports, AbortSignal.timeout(60_000));
    const connection = await Connection.connect({ address: `127.0.0.1:${ports.grpc}` });
    const { workflow } = new Client({ connection });
    const executions = {};
    for (const { type, ...options } of workflows)
      executions[options.workflowId] = (await workflow.start(type, options)).firstExecutionRunId;
    await connection.close();
    return executions;
  } finally {
    server.kill("SIGKILL");
    await ended;
  }
}
