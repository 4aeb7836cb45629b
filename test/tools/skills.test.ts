import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { Outlast } from "../../dist/lib/client/index.js";
import { overStdio } from "../support/mcp.js";
import { call, MODELS, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";

const OURS = ["coding-patterns", "outlast-library", "theory", "write-docs", "write-prose"];
const skill = (name, description, body = "Do so.") =>
  `---\nname: ${name}\ndescription: ${description}\n---\n\n${body}\n`;
const installed = (path) => fileURLToPath(new URL(`../../node_modules/${path}`, import.meta.url));

/** With a home and a configuration folder of the test's own. */
async function found(stack, roots?) {
  const notices = [];
  const env = { HOME: stack.path("../user"), OUTLAST_HOME: stack.path("../cfg") };
  const skills = await new Outlast({ cwd: stack.dir, env, onNotice: (text) => notices.push(text) }).skills.list(roots);
  return { notices, ...Object.fromEntries(skills.map((one) => [one.name, one])) };
}

test("a later folder wins a name", async ({ stack }) => {
  const { notices, ...ours } = await found(stack);
  expect([notices, Object.keys(ours)]).toEqual([[], OURS]);
  mkdirSync(stack.path("../second"));
  for (const place of [
    "../cfg",
    "../user/.claude",
    "../user/.agents",
    ".claude",
    ".leela",
    ".agents",
    "../second/.leela",
  ]) {
    stack.writeFile(`${place}/skills/theory/SKILL.md`, skill("theory", place));
    expect((await found(stack, [".", "../second"])).theory.description).toBe(place);
  }
});

test("skills load as people write them, and a hopeless one is named", async ({ stack }) => {
  const clean = skill("NAME", "Review: two axes, as in #12", "One.\nTwo.");
  const good = {
    colon: clean,
    windows: `\ufeff${clean.replaceAll("\n", "\r\n")}`,
    folded: clean.replace("Review: two", ">\n  Review:\n  two"),
    wrapped: clean.replace("two axes", "two\n  axes"),
    quoted: clean.replace(/Review.*/, '"$&"\nmetadata:\n  version: 1.0\nallowed-tools: Bash(git:*) Read'),
    pasted: clean.replace("description: ", "description:\u00a0"),
    unnamed: clean.replace("name: NAME\n", ""),
    Old_Style: clean,
  };
  const bad = {
    bare: ["# Only a heading", "two lines of ---"],
    blank: [skill("blank", ""), "no description"],
    broken: [skill("broken", '"never closed'), "not YAML"],
    huge: [skill("huge", "Big.", "x".repeat(300_000)), "256 KB"],
    wide: [Buffer.from(`\ufeff${clean}`, "utf16le"), "not UTF-8"],
  };
  for (const [name, text] of Object.entries(good))
    stack.writeFile(`.agents/skills/${name}/SKILL.md`, text.replace("NAME", name));
  for (const [name, [text]] of Object.entries(bad)) stack.writeFile(`.agents/skills/${name}/SKILL.md`, text);
  stack.writeFile("../private/SKILL.md", skill("private", "Not the project's."));
  symlinkSync(stack.path("../private"), stack.path(".agents/skills/zlink"));

  const { notices, ...skills } = await found(stack);
  expect(Object.keys(skills).sort()).toEqual([...OURS, ...Object.keys(good)].sort());
  for (const name of Object.keys(good))
    expect(skills[name]).toMatchObject({ description: "Review: two axes, as in #12", instructions: "One.\nTwo." });
  expect(notices).toEqual([
    expect.stringMatching(/Old_Style\/SKILL.md: its name must/),
    ...Object.entries(bad).map(([name, [, why]]) => expect.stringMatching(`/${name}/SKILL.md was left out.*${why}`)),
    expect.stringMatching(/zlink.*outside the open folders/),
  ]);
});

test("published skills load, and the agent reads them whole, with their files and no others", async ({ stack }) => {
  const folder = stack.path("../user/.agents/skills");
  stack.env.HOME = stack.path("../user");
  for (const path of ["playwright-core/lib/tools/skills", "@copilotkit/aimock/skills"])
    cpSync(installed(path), folder, { recursive: true });
  stack.writeFile("../user/diary.md", "Private.");
  symlinkSync(stack.path("../user/diary.md"), join(folder, "playwright-cli/link.md"));
  const { notices, ...skills } = await found(stack);
  expect([notices, Object.keys(skills).length]).toEqual([[], OURS.length + 4]);

  const read = (name, more = {}) => tool("read_skill", { name, ...more });
  const { results } = await stack.calls(
    [
      read("Playwright_CLI"),
      read("playwright-cli", { file: "references/tracing.md" }),
      ...[0, 23_920, 47_840].map((offset) => read("write-fixtures", { offset })),
      ...["../../../diary.md", "link.md"].map((file) => read("playwright-cli", { file })),
      read("missing"),
    ],
    { context: 32_000 },
  );
  const [whole, file, ...rest] = results.map(({ text }) => text);
  expect(whole).toContain(skills["playwright-cli"].instructions);
  expect(whole).toContain("references/tracing.md");
  expect(file).toBe(readFileSync(join(folder, "playwright-cli/references/tracing.md"), "utf8"));
  expect(rest[0]).toMatch(/offset=23920\.]$/);
  const small = await stack.calls([read("write-fixtures")], { context: 8000 });
  expect(small.results[0].text).toMatch(/offset=7920\.]$/);
  expect(
    rest
      .slice(0, 3)
      .join("")
      .replace(/\n\[Cut\. .*?]/g, ""),
  ).toBe(skills["write-fixtures"].instructions);
  expect(rest.slice(3)).toEqual(
    [/has no file/, /has no file/, /no skill named missing.*theory/].map((text) => expect.stringMatching(text)),
  );
});

test("a skill that the agent makes is approved, never overwritten, and reaches prompts and MCP", async ({ stack }) => {
  const made = { name: "release", description: 'Releasing: "carefully"\n#1', instructions: "Tag it last." };
  await stack.calls([tool("create_skill", made)], { approve: "off" });
  expect(existsSync(stack.path(".agents"))).toBe(false);
  const { run, results } = await stack.calls([
    tool("create_skill", { ...made, path: "release.md" }),
    tool("create_skill", made),
    tool("create_skill", { ...made, instructions: "Other." }),
    tool("create_skill", { ...made, name: "../out" }),
  ]);
  expect(results.map(({ text }) => text)).toEqual(
    [/no argument path/, /^Created/, /exists/, /lowercase/].map((text) => expect.stringMatching(text)),
  );

  expect(run.files_changed).toEqual([".agents/skills/release/SKILL.md"]);

  const index = '- release: Releasing: "carefully" #1';
  const delegating = call("delegate_search", { questions: ["How?"], skills: ["release"] });
  stack.model.script(({ system, messages }) =>
    system.includes("# Your part") || messages.length > 1 ? say("So.") : delegating,
  );
  const { id } = await stack.outlast.runs.start("Release.", { model: MODELS.chat });
  await stack.outlast.runs.wait(id);
  const [parent, child] = stack.model.requests.map(({ system }) => system);
  expect(parent).toContain(index);
  expect(parent).not.toContain("Tag it last.");
  expect(child).toContain("Tag it last.");

  stack.model.script([call("read_skill", { name: "theory" }), say("No.")]);
  await stack.outlast.do("Release.", { model: MODELS.chat, skills: ["release"] });
  const granted = stack.model.requests.at(-1);
  expect(granted.system).toContain("Tag it last.");
  expect(JSON.stringify(granted.messages)).toContain("The skills are: release.");

  const { client } = await overStdio(stack, "--tools", "files");
  const uris = (await client.listResources()).resources.map(({ uri }) => uri);
  const text = async (uri) => (await client.readResource({ uri })).contents[0].text;
  expect(await text(uris[0])).toContain(index);
  expect(await text(uris.find((uri) => uri.endsWith("/release")))).toBe("Tag it last.");
});
