import { appendFileSync, chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DecisionLog } from "../../dist/lib/graph/decisions/log.js";
import { writeVault } from "../../dist/lib/graph/obsidian/vault.js";
import { Repo } from "../support/graph-repo.js";

const FILES = {
  "shop/cart.py": "from shop.tax import rate\ndef total(x=[[1]]):\n    return rate()\ndef Total(): pass\n",
  "shop/tax.py": "def rate(): pass\ndef old(): pass\n",
  ".hidden/[id] #1|^.ts": `export class A { #secret() {} }\nexport function ${"long".repeat(80)}() {}\n`,
};

function notesIn(vault) {
  const names = readdirSync(vault, { recursive: true }).filter((name) => name.endsWith(".md"));
  return new Map(names.map((name) => [name, readFileSync(join(vault, name), "utf8")]));
}

test("the vault has code, layers, decisions and colours, and every link resolves", async () => {
  const repo = Repo.create();
  repo.commit(FILES);
  repo.git("switch", "-c", "feat/vat");
  repo.commit({ "shop/tax.py": "def rate(land):\n    return vat()\ndef vat(): pass\n" });
  const log = new DecisionLog(await repo.open());
  const draft = { question: "Use [[nowhere]] | ../x?", options: [{ label: "![[y]]" }], chosen: 0 };
  const { id } = await log.record({ ...draft, context_files: ["shop/tax.py", "gone.py"] });
  await log.record({ ...draft, links: [{ kind: "supersedes", target: id }] });
  repo.git("switch", "main");
  repo.write({
    "../bin/xdg-open": '#!/bin/sh\necho "$1" > "$HOME/opened"\n',
    "../bin/open": '#!/bin/sh\nxdg-open "$1"\n',
  });
  for (const name of ["xdg-open", "open"]) chmodSync(join(repo.dir, "../bin", name), 0o755);
  repo.env.PATH = `${join(repo.dir, "../bin")}:${repo.env.PATH}`;

  const vault = JSON.parse((await repo.cli("graph", "obsidian", "--all-branches", "--open", "--json")).stdout);
  expect(vault).toMatchObject({ base: "main", branches: ["feat/vat"], decisions: 2, kept: [] });
  const notes = notesIn(vault.path);
  const targets = [...[...notes.values()].join("").matchAll(/\[\[(.*?)(\|.*?)?\]\]/g)].map(
    ([, target]) => `${target}.md`,
  );
  expect(targets.length).toBeGreaterThan(30);
  expect(targets.filter((name) => !notes.has(name) || /[#^]|\/\./.test(name))).toEqual([]);
  expect(new Set([...notes.keys()].map((name) => name.toLowerCase())).size).toBe(vault.notes);

  expect(notes.get("Code/shop/tax.py/rate.md")).toMatch(
    /outlast\/community\/0.*## Called by\n\n- \[\[Code\/shop\/cart/s,
  );
  expect(notes.get("Branches/feat_vat.md")).toMatch(
    /Nodes added.*\|vat\]\].*Nodes changed.*\|rate\]\].*removed.*\|old\]\]/s,
  );
  expect([...notes].find(([name]) => name.includes(id))[1]).toMatch(
    /Superseded by: \[\[Decisions.*\[\[Code\/shop\/tax\.py/s,
  );
  expect(readFileSync(join(vault.path, ".obsidian/graph.json"), "utf8")).toContain("tag:#outlast/community/0");
  await expect
    .poll(() => readFileSync(join(repo.dir, "../opened"), "utf8"))
    .toMatch(/^obsidian:\/\/open\?path=%2F.*Outlast\.md/);
});

test("writing it again removes stale notes, and keeps all that the user wrote, edited or set", async () => {
  const repo = Repo.create();
  repo.commit(FILES);
  const graph = await repo.open();
  const vault = repo.beside("vault");
  const settings = { scale: 2, colorGroups: [{ query: "tag:#mine" }] };
  vault.write({ "Outlast.md": "Mine", "Code/ideas.md": "Mine", ".obsidian/graph.json": JSON.stringify(settings) });
  await writeVault(graph, { path: vault.dir });
  for (const name of ["Code/shop/tax.py.md", "Code/shop/tax.py/old.md"]) appendFileSync(join(vault.dir, name), "Mine");
  vault.write({ "Code/copy.md": `${notesIn(vault.dir).get("Code/shop/cart.py.md")}` });
  repo.write({ "shop/tax.py": "def rate(): pass\n", ".hidden/[id] #1|^.ts": null });

  expect((await writeVault(graph, { path: vault.dir })).kept).toEqual(["Outlast.md", "Code/shop/tax.py.md"]);
  const notes = notesIn(vault.dir);
  expect([...notes.values()].filter((text) => text.endsWith("Mine"))).toHaveLength(4);
  expect(notes.has("Code/copy.md")).toBe(true);
  expect(existsSync(join(vault.dir, "Code/_hidden"))).toBe(false);
  const { scale, colorGroups } = JSON.parse(readFileSync(join(vault.dir, ".obsidian/graph.json"), "utf8"));
  expect([scale, colorGroups[0], colorGroups.length]).toEqual([2, { query: "tag:#mine" }, 6]);
});
