import { symlinkSync } from "node:fs";
import { expect } from "vitest";
import { openStore } from "../../dist/lib/store/store.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { test } from "../support/pooled-stack.js";

async function briefed(stack, options = {}) {
  const { run } = await stack.calls([], options);
  expect(run.status).toBe("completed");
  const [{ briefing }] = await stack.events(run.id, "briefed");
  const store = await openStore(locateHome(stack.env));
  const { system } = JSON.parse(await store.blobs.get(briefing));
  await store.close();
  return { system, notices: (await stack.events(run.id, "notice")).map(({ text }) => text) };
}

test("every root's instruction files are in the system prompt, once each", async ({ stack }) => {
  stack.writeFile("AGENTS.md", "\ufeffUse tabs.\r\nNo semicolons.\r\n");
  stack.writeFile(".agents/AGENTS.md", "Run the linter.");
  stack.writeFile("../other/.leela/AGENTS.md", "Be brief.");
  stack.writeFile("../other/.agents", "a file, not a folder");
  symlinkSync(".leela/AGENTS.md", stack.path("../other/AGENTS.md"));
  const { system, notices } = await briefed(stack, { roots: [".", "../other"] });
  expect(system).toMatch(/project\/AGENTS.md\nUse tabs.\nNo semicolons.\n\n.*\nRun the linter.\n\n.*\nBe brief.$/);
  expect(notices).toEqual([]);
});

test("the user is told of instructions that were cut or left out", async ({ stack }) => {
  stack.writeFile("AGENTS.md", `First.\n${"A rule.\n".repeat(2000)}Last.`);
  stack.writeFile(".agents/AGENTS.md", Buffer.from("\ufeffWide.", "utf16le"));
  stack.writeFile(".env", "PLANTED=1");
  stack.writeFile(".leela/other", "");
  symlinkSync("../.env", stack.path(".leela/AGENTS.md"));
  const { system, notices } = await briefed(stack);
  expect(system).toMatch(/First\..*characters cut.*Last\.$/s);
  expect(system).not.toContain("PLANTED");
  expect(notices).toEqual([
    expect.stringMatching(/AGENTS.md .*8,000 characters/),
    expect.stringMatching(/\.agents\/AGENTS.md is not UTF-8/),
    expect.stringMatching(/\.leela\/AGENTS.md may hold secrets/),
  ]);
  expect((await briefed(stack, { context: 4096 })).system.length).toBeLessThan(system.length - 3000);
});
