// UNDO_SEEDS=1,2,3 chooses the histories.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect } from "vitest";
import { test, tool } from "../support/stack.js";
import { heldCommand, killedAt, killService } from "../support/undo.js";

const SEEDS = (process.env.UNDO_SEEDS ?? "1,2,3").split(",").map(Number);
const STEPS = 24;
const RECORDED = ["a", "b", "src/c", "src/d"];
const UNRECORDED = ["ignored/e", "ignored/f", "g.log", "large", ".env"];
const NAMES = [...RECORDED, ...UNRECORDED];

/** Each write is a word of its own, such as `user7`. Gives where each is under a folder, packed or not. */
function wordsIn(folder) {
  const words = new Map();
  for (const name of existsSync(folder) ? readdirSync(folder, { recursive: true }).sort() : []) {
    if (!statSync(join(folder, name)).isFile() || name.endsWith(".outlast-restoring")) continue;
    let bytes = readFileSync(join(folder, name));
    while (bytes[0] === 0x1f) bytes = gunzipSync(bytes);
    const [word] = /^(user|agent)\d+/.exec(bytes.subarray(0, 20).toString()) ?? [];
    if (word) words.set(word, [...(words.get(word) ?? []), name]);
  }
  return words;
}

class World {
  count = 0;
  /** For each run that has not been removed: the user's words that its undo has taken out of the folder. */
  runs = new Map();
  /** For each run: the words that had no copy in its checkpoints when it began. */
  uncopied = new Map();
  /** For each run: what the user wrote while none of its commands was running, after it began. */
  outside = new Map();
  log = [];

  constructor(stack, seed) {
    this.stack = stack;
    this.state = Math.imul(seed, 0x9e3779b1) >>> 0;
  }

  below(bound) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * bound);
  }

  pick(list) {
    return list[this.below(list.length)];
  }

  write(name = this.pick(NAMES), during?) {
    const word = `user${++this.count}`;
    this.log.push(`${word} > ${name}`);
    this.stack.writeFile(name, `${word}\n`);
    if (name === "large") truncateSync(this.stack.path(name), 20_000_001);
    for (const [id, words] of this.outside) if (id !== during) words.add(word);
  }

  command() {
    const [from, fresh, word] = [this.pick(NAMES), `made${++this.count}`, `agent${this.count}`];
    return this.pick([
      `echo ${word} > ${from}`,
      `echo ${word} > ${fresh}`,
      `rm -f ${from}`,
      `mv ${from} ${fresh}`,
      `gzip < ${from} > ${fresh}.gz && rm ${from}`,
      `mv ${this.pick(["ignored", "src"])} ${fresh}`,
      `chmod 600 ${from}`,
    ]);
  }

  call() {
    const word = `agent${++this.count}`;
    const [oldText, [path]] = this.pick([...wordsIn(this.stack.dir), ["none", ["a"]]]);
    return this.pick([
      tool("create_file", { path: this.pick([word, `ignored/${word}`]), text: `${word}\n` }),
      tool("replace_text", { path, edits: [{ oldText, newText: word }] }),
      tool("run_shell", { command: this.command() }),
    ]);
  }

  async run(crash) {
    const { stack } = this;
    const script = { calls: [this.call(), this.call()], first: this.command(), rest: this.command() };
    const uncopied = [...wordsIn(stack.dir)].filter(([, names]) => names.every((name) => UNRECORDED.includes(name)));
    const { id, release } = await heldCommand(stack, script);
    this.log.push(`run ${id}${crash ? " with a crash" : ""} ${JSON.stringify(script)}`);
    this.runs.set(id, new Set());
    this.outside.set(id, new Set());
    this.uncopied.set(id, new Set(uncopied.map(([word]) => word).filter((word) => word.startsWith("user"))));
    if (this.below(2)) this.write(this.pick(RECORDED), id);
    if (crash) await killService(stack);
    await release();
    if (crash) for (const name of [this.pick(RECORDED), this.pick(NAMES)]) this.write(name);
    await stack.outlast.service.start();
    expect((await stack.outlast.runs.wait(id)).status).toBe("completed");
  }

  /** An undo or a redo, which may be refused or killed. */
  async restore(verb, id) {
    const { stack } = this;
    const [partial, at] = [this.below(3) > 0, this.below(4) === 0 ? 1 + this.below(6) : 0];
    this.log.push(`${verb} ${id}${partial ? " --partial" : ""}${at ? ` killed at ${at}` : ""}`);
    const before = wordsIn(stack.dir);
    if (at) await killedAt(stack, at, verb, id, ...(partial ? ["--partial"] : []));
    else {
      await stack.outlast.changes[verb](id, { partial }).catch(({ message }) => {
        expect(message).toMatch(/^Nothing was (un|re)done/);
        expect(wordsIn(stack.dir)).toEqual(before);
      });
    }
    const after = wordsIn(stack.dir);
    for (const word of this.outside.get(id)) expect(after.get(word), `${word} stays`).toEqual(before.get(word));
    const gone = [...before.keys()].filter((word) => !after.has(word));
    if (verb === "undo") expect(gone.filter((word) => this.uncopied.get(id).has(word))).toEqual([]);
    // A redo gives back what the run made, and with that the run's own effects on the user's files.
    const owed = this.runs.get(id);
    for (const word of owed) if (after.has(word)) owed.delete(word);
    if (gone.length === 0) return;

    if (this.below(2)) {
      this.log.push("and back");
      await stack.outlast.changes[verb === "undo" ? "redo" : "undo"](id, { partial: true });
      const back = wordsIn(stack.dir);
      expect(gone.filter((word) => !back.has(word))).toEqual([]);
      for (const word of before.keys()) owed.delete(word);
      if (verb === "redo") this.owe(owed, after, back);
    } else if (verb === "undo") this.owe(owed, before, after);
  }

  owe(owed, before, after) {
    for (const word of before.keys()) if (word.startsWith("user") && !after.has(word)) owed.add(word);
  }

  async remove(id) {
    const { stack } = this;
    this.log.push(`rm ${id}`);
    const before = wordsIn(stack.dir);
    const { kept } = await stack.outlast.records.remove(id);
    await stack.outlast.records.collect();
    expect(wordsIn(stack.dir)).toEqual(before);
    const left = new Set([...before.keys(), ...kept.flatMap((folder) => [...wordsIn(folder).keys()])]);
    expect([...this.runs.get(id)].filter((word) => !left.has(word))).toEqual([]);
    this.runs.delete(id);
  }

  async step(index) {
    const ids = [...this.runs.keys()];
    const id = this.below(3) ? ids.at(-1) : this.pick(ids);
    const kind = this.pick(["write", "delete", "run", "run", "undo", "undo", "undo", "redo", "redo", "rm"]);
    if (!id || index === STEPS / 2 || kind === "run") return this.run(index === STEPS / 2);
    if (kind === "write") return this.write();
    if (kind === "rm") return this.remove(id);
    if (kind !== "delete") return this.restore(kind, id);
    const name = this.pick(NAMES);
    this.log.push(`the user deletes ${name}`);
    rmSync(this.stack.path(name), { force: true });
  }
}

for (const seed of SEEDS) {
  test(`Outlast destroys no bytes that cannot be got back, with seed ${seed}`, { timeout: 900_000 }, async ({
    stack,
  }) => {
    const world = new World(stack, seed);
    stack.writeFile(".gitignore", "ignored/\n*.log\n");
    mkdirSync(stack.path("ignored"));
    for (const name of NAMES) world.write(name);
    try {
      for (let index = 0; index < STEPS; index++) await world.step(index);
      for (const id of [...world.runs.keys()].reverse()) {
        await world.restore("undo", id);
        await world.remove(id);
      }
    } catch (error) {
      error.message += `\nAfter:\n${world.log.join("\n")}`;
      throw error;
    }
    expect(readdirSync(join(stack.home, "data/checkpoints"))).toEqual([]);
  });
}
