import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { execa } from "execa";
import { expect } from "vitest";
import { Outlast } from "../../dist/lib/client/index.js";
import { test } from "../support/stack.js";

test("clients in one process share a new home, and wait for a lock without blocking its holder", async ({ fresh }) => {
  const options = { cwd: fresh.dir, env: fresh.env, model: fresh.script([{ text: "Yes." }]) };
  const agents = [1, 2, 3].map(() => new Outlast(options));
  const asked = (all) => Promise.all(all.map((agent) => agent.ask("Well?", { memory: false })));
  expect(await asked(agents)).toEqual(["Yes.", "Yes.", "Yes."]);

  const holder = new DatabaseSync(join(fresh.home, "data/store.db"), { timeout: 30_000 });
  holder.exec("begin immediate");
  const copies = agents.map((agent) => agent.withConfig({ cwd: fresh.outside }));
  const answers = asked(copies);
  expect(await fresh.json("ls")).toHaveLength(3);
  holder.close();
  expect(await answers).toEqual(["Yes.", "Yes.", "Yes."]);
  await Promise.all([...agents, ...copies].map((agent) => agent.close()));
});

test("a new vault and a new graph open while another process is creating the file", async ({ fresh }) => {
  const from = (path) => JSON.stringify(new URL(`../../dist/lib/${path}`, import.meta.url).href);
  const openers = {
    "vault.db": `await (await import(${from("store/vault.js")})).Vault.using({ data: "." }, (vault) => vault.documents())`,
    "graph.db": `new (await import(${from("graph/store/database.js")})).GraphDatabase("graph.db")`,
  };
  for (const [name, open] of Object.entries(openers)) {
    const creator = new DatabaseSync(fresh.path(name));
    creator.exec("begin immediate");
    const code = `await import(${from("store/sqlite.js")}); console.log("opening"); ${open}`;
    const opener = execa(process.execPath, ["--input-type=module", "-e", code], { cwd: fresh.dir, reject: false });
    await new Promise((resolve) => opener.stdout.once("data", resolve));
    await sleep(300);
    creator.close();
    expect(await opener).toMatchObject({ exitCode: 0, stderr: "" });
  }
});
