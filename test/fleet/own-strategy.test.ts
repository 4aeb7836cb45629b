import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Outlast } from "../../dist/lib/client/index.js";
import { play, propose, scriptSeats } from "../support/fleet.js";
import { held } from "../support/model-server.js";
import { test } from "../support/stack.js";

const EXAMPLE = readFileSync(new URL("../../examples/strategies/first-majority.ts", import.meta.url), "utf8");

function install({ home }, files) {
  const folder = join(home, "strategies");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
}

const strategy = (name, body) => `import { z } from "zod";
  import { defineStrategy } from "outlast/strategy";
  export default defineStrategy({ name: "${name}", summary: "", options: z.object({}), async run(fleet) { ${body} } });`;

test("the example runs, and a run in flight keeps its strategy when the file is edited", async ({ stack }) => {
  install(stack, { "first-majority.ts": EXAMPLE });
  const reply = held(propose("42"));
  scriptSeats(stack, { a0: [reply, propose("42")] });
  const options = {
    strategy: "first-majority",
    fleet: "local/m,mock@local:42,mock@local:41",
    options: { rounds: "2" },
  };
  const { id } = await stack.outlast.fleets.start("What?", options);
  await reply.reached;
  await stack.outlast.runs.pause(id);
  install(stack, { "first-majority.ts": EXAMPLE.replace("committed(leader)", 'committed({ value: "edited" })') });
  reply.release();
  await stack.reaches(id, "paused");

  await stack.outlast.runs.resume(id);
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ answer: "42", options: { rounds: 2 } });
  expect((await play(stack, { ...options, fleet: "mock@local:42" })).answer).toBe("edited");
});

test("a broken file is reported, and the others load", async ({ stack }) => {
  install(stack, {
    "a.ts": "export default {",
    "b.ts": 'import { readFileSync } from "node:fs"; readFileSync("x");',
    "c.js": "export const x = 1;",
    "d.js": strategy("vote", ""),
    "e.js": 'export default { name: "e", summary: "" };',
    "f.ts": Buffer.from(`\ufeff${EXAMPLE}`, "utf16le"),
    "g.ts": " ".repeat(100_001),
    "windows.ts": `\ufeff${EXAMPLE.replaceAll("\n", "\r\n")}`,
    "notes.md": "Not a strategy.",
  });
  const notices = [];
  const outlast = new Outlast({ cwd: stack.dir, env: stack.env, onNotice: (text) => notices.push(text) });
  const own = (await outlast.fleets.strategies()).filter(({ path }) => path);
  expect(own).toMatchObject([{ name: "first-majority", options: { properties: { rounds: { default: 3 } } } }]);
  const causes = [/a\.ts.*Expected|a\.ts.*Unexpected/s, /b\.ts.*not node:fs/, /c\.js.*export default/, /d\.js.*taken/];
  expect(notices).toEqual(
    [...causes, /e\.js.*options/, /f\.ts.*UTF-8/, /g\.ts.*100 KB/].map((cause) => expect.stringMatching(cause)),
  );
  await expect(outlast.fleets.start("What?", { strategy: "b" })).rejects.toThrow(/b\.ts was not loaded/);
  await outlast.close();
});

test.for([
  ['throw new Error("Oops.")', /no answer: Oops\.$/],
  ["return 42", /result is wrong: must be committed/],
  ["await fleet.round({ phase: 'answer', agents: 3 })", /round is wrong: agents/],
  ["await fleet.close('commit')", /close is wrong: clusters/],
])("a strategy that does `%s` fails its run with the cause", async ([body, cause], { stack }) => {
  install(stack, { "faulty.js": strategy("faulty", body) });
  const run = await play(stack, { strategy: "faulty" });
  expect(run).toMatchObject({ status: "failed", outcome: { status: "error" }, cause: expect.stringMatching(cause) });
});
