import { chmodSync, existsSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { expect } from "vitest";
import { contents } from "../support/folders.js";
import { test, tool } from "../support/stack.js";
import { heldCommand, killedAt, killService, tick } from "../support/undo.js";

for (const ending of ["wait", "stop"]) {
  test(`a command's changes end when it does, though the service is dead until \`${ending}\``, async ({ stack }) => {
    for (const name of ["theirs", "both", "dropped", "edited", "deleted"]) stack.writeFile(name, "old\n");
    const { id, release } = await heldCommand(stack, { rest: "echo run | tee theirs both made; rm dropped" });
    await killService(stack);
    await release();
    for (const name of ["both", "edited", "added/file"]) stack.writeFile(name, "user\n");
    rmSync(stack.path("deleted"));

    expect((await stack.json(ending, id)).files_changed).toEqual(["both", "dropped", "made", "theirs"]);
    expect(await stack.json("undo", id, "--partial")).toMatchObject({
      restored: ["dropped", "made", "theirs"],
      skipped: ["both"],
    });
    expect(Object.entries(contents(stack.dir)).map(([name, file]) => `${name}${file.slice(6)}`)).toEqual([
      "added/file user\n",
      "both user\n",
      "dropped old\n",
      "edited user\n",
      "theirs old\n",
    ]);
  });
}

test("what the user writes after a reboot has cut a command off is not the run's", async ({ stack }) => {
  stack.writeFile("edited", "old\n");
  const { id, key } = await heldCommand(stack, {
    first: "echo $PPID > ../runner; echo $$ > ../shell; echo run > made",
  });
  await tick(200);
  await killService(stack);
  for (const name of ["../runner", "../shell"]) process.kill(Number(readFileSync(stack.path(name))), "SIGKILL");
  await expect.poll(async () => (await stack.outlast.records.command(id, key)).outcome).toEqual({ how: "lost" });
  await tick(500);
  for (const name of ["edited", "added"]) stack.writeFile(name, "user\n");
  expect((await stack.json("wait", id)).files_changed).toEqual(["made"]);
});

test("an undo or redo that is killed at any write is finished by another, or taken back", async ({ stack }) => {
  for (const name of ["edited", "was-file", "was-folder/a"]) stack.writeFile(name, name, { mode: 0o600 });
  chmodSync(stack.path("was-folder"), 0o700);
  symlinkSync("edited", stack.path("link"));
  const before = contents(stack.dir);
  const command =
    "echo 1 > edited; ln -sf nowhere link; rm -r was-*; mkdir was-file; echo 2 > was-file/b; echo 3 > was-folder";
  const { run } = await stack.calls([tool("run_shell", { command })], { sandbox: "process" });
  const states = { undo: before, redo: contents(stack.dir) };

  for (const [killed, other] of [
    ["undo", "redo"],
    ["redo", "undo"],
  ]) {
    let at = 1;
    for (; at < 50; at++) {
      await stack.outlast.changes[other](run.id);
      if (!(await killedAt(stack, at, killed, run.id))) break;
      for (const [name, file] of Object.entries(contents(stack.dir)))
        if (!name.endsWith(".outlast-restoring")) expect([states.undo[name], states.redo[name]]).toContain(file);
      const next = at % 2 ? killed : other;
      await stack.outlast.changes[next](run.id);
      expect(contents(stack.dir), `${killed} killed at ${at}`).toEqual(states[next]);
      if (next === "undo") expect(statSync(stack.path("was-folder")).mode & 0o777).toBe(0o700);
    }
    expect(at).toBeGreaterThan(10);
    expect(contents(stack.dir)).toEqual(states[killed]);
  }
  expect(existsSync(stack.path("was-file/b"))).toBe(true);
}, 600_000);
