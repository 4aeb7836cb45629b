import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { expect } from "vitest";
import { openStore } from "../../dist/lib/store/store.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { call, MODELS, say, together } from "../support/model-server.js";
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
  const { system, notices } = await briefed(stack, { context: 16_000 });
  expect(system).toMatch(/First\..*characters cut.*Last\.$/s);
  expect(system).not.toContain("PLANTED");
  expect(notices).toEqual([
    expect.stringMatching(/\.agents\/AGENTS.md is not UTF-8/),
    expect.stringMatching(/\.leela\/AGENTS.md may hold secrets/),
    expect.stringMatching(/AGENTS.md .*8,000 characters/),
  ]);
  expect((await briefed(stack)).system).toContain("A rule.\n".repeat(2000));
  expect((await briefed(stack, { context: 4096 })).system.length).toBeLessThan(system.length - 3000);
});

const given = (text) => [...text.matchAll(/^# The project's instructions, from .*\n(.*)/gm)].map(([, first]) => first);

test("instructions and skills come from the repository's top down to the root, and from Claude's files", async ({
  stack,
}) => {
  execFileSync("git", ["init", "-q"], { cwd: stack.dir });
  stack.writeFile("../AGENTS.md", "Above the repository.");
  stack.writeFile("AGENTS.md", "Top.");
  stack.writeFile("CLAUDE.md", "Passed over.");
  stack.writeFile("a/CLAUDE.md", "Middle.\n@../AGENTS.md\nSee @../docs/style.md, not `@../docs/code.md` or @gone.md.");
  stack.writeFile("docs/style.md", "Imported.\n@../a/CLAUDE.md @../a/b/notes.md @../a/b/moved.md");
  stack.writeFile("a/b/notes.md", "In the root.\n@../../docs/closed.md");
  symlinkSync("../../docs/closed.md", stack.path("a/b/moved.md"));
  mkdirSync(stack.path("a/.claude"));
  symlinkSync("../b/moved.md", stack.path("a/.claude/CLAUDE.md"));
  stack.writeFile("docs/code.md", "Only quoted.");
  stack.writeFile("docs/closed.md", "Outside the root.");
  stack.writeFile("a/b/CLAUDE.md", "Root.\n@../../docs/closed.md");
  symlinkSync("../../AGENTS.md", stack.path("a/b/link.md"));
  stack.writeFile("a/b/.claude/CLAUDE.md", "Root too. @../link.md");
  stack.writeFile(".claude/skills/release/SKILL.md", "---\nname: release\ndescription: How to release.\n---\nTag.");

  const { system, notices } = await briefed(stack, { roots: ["a/b"] });
  expect(given(system)).toEqual(["Top.", "Middle.", "Imported.", "In the root.", "Root.", "Root too. @../link.md"]);
  expect(notices).toEqual(
    ["closed", "moved", "CLAUDE"].map((name) => expect.stringContaining(`${name}.md is outside the open folders`)),
  );
  expect(system).toContain("- release: How to release.");
});

test("a folder's instructions are given when it is first touched, and again once compacted away", async ({ stack }) => {
  execFileSync("git", ["init", "-q"], { cwd: stack.dir });
  stack.writeFile("AGENTS.md", "Top.");
  stack.writeFile(".gitignore", "fetched/\n");
  stack.writeFile(".env", "PLANTED=1");
  for (const folder of ["pkg", "pkg/deep", "tools", "fetched", "node_modules/x", "untouched"])
    stack.writeFile(`${folder}/${folder === "tools" ? "CLAUDE" : "AGENTS"}.md`, `For ${folder}.`);
  stack.writeFile("pkg/deep/a.js", "1\n");
  stack.writeFile("linked/a.js", "1\n");
  symlinkSync("../.env", stack.path("linked/AGENTS.md"));
  const view = call("view_file", { path: "pkg/deep/a.js" }, { thinking: "Look." });
  const others = ["fetched", "node_modules/x", "linked"].map((path) => call("ls", { path }));
  const replies = [view, together(view, ...others), call("run_shell", { command: "cd tools && ls" }), say("Done.")];
  replies.push(view, say("Again."));
  stack.model.script(() => replies.shift());
  const agent = stack.outlast.withConfig({ model: MODELS.messages, approve: "auto", compaction: "surgical" });
  await agent.do("Work.");
  const news = () => stack.model.requests.map(({ last }) => given(last));
  expect(news()).toEqual([[], ["For pkg.", "For pkg/deep."], [], ["For tools."]]);
  expect(JSON.stringify(stack.model.requests.at(-1).body)).not.toContain("PLANTED");

  await agent.contextCompact();
  await agent.do("More.");
  expect(news().at(-1)).toEqual(["For pkg.", "For pkg/deep."]);
});
