import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { expect } from "vitest";
import { Outlast, UsageError } from "../../dist/lib/client/index.js";
import { scriptedModel } from "../../dist/lib/client/testing.js";
import { call, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";

const making = (path) => scriptedModel([{ calls: [tool("create_file", { path, text: "x\n" })] }, "Made."]);

test("thinking sets the effort, plan only reads, and what cannot be honoured is refused by name", async ({ stack }) => {
  stack.model.script(({ position }) => (position === 0 ? call("create_file", { path: "a", text: "" }) : say("Plan.")));
  const agent = stack.outlast.withConfig({ model: "gpt", thinking: true, agent: "plan", memory: false });
  await agent.do("Make a");
  await agent.ask("Make a", { thinking: false, agent: "build", readOnly: true });
  expect(existsSync(stack.path("a"))).toBe(false);
  await agent.withConfig({ effort: "medium" }).do("Make a", { agent: "build" });

  const firsts = stack.model.requests.filter(({ position }) => position === 0);
  expect(firsts.map(({ body }) => body.reasoning.effort)).toEqual(["high", "low", "medium"]);
  expect(firsts.map(({ system }) => system.includes("You are planning"))).toEqual([true, false, false]);
  expect(existsSync(stack.path("a"))).toBe(true);
  const refusals = [
    [agent.ask("Hi", { model: "gpt-4o" }), /option thinking: .*no levels/],
    [agent.ask("Hi", { thinking: true, effort: "low" }), /not both/],
    [agent.ask("Hi", { agent: "tester" }), /option agent: .*only build and plan/],
    [agent.until("Green", { gate: "true" }), /until must change files/],
    [agent.write("A poem"), /write must change files/],
    [agent.do("Go", { worktree: true }), /withConfig\(\{ worktree: true/],
    [agent.withConfig({ worktree: true }).ask("Hi"), /needs a git repository/],
  ];
  await Promise.all(
    refusals.map(([made, message]) =>
      expect(made).rejects.toSatisfy((error) => error instanceof UsageError && message.test(error.message)),
    ),
  );
  expect(() => agent.withConfig({ setup: "make" })).toThrow(/needs worktree/);
});

test("an agent's calls share one worktree, which its critic and its resumed script find", async ({ stack }) => {
  const git = (...args) => execa("git", args, { cwd: stack.dir });
  stack.writeFile(".gitignore", "installs\n");
  await git("init");
  await git("config", "user.name", "A");
  await git("config", "user.email", "a@example.com");
  await git("add", ".");
  await git("commit", "-m", "Begin");
  const options = { cwd: stack.dir, env: stack.env, sandbox: "process", name: "job", memory: false };
  const builderOf = () => new Outlast({ ...options, worktree: true, setup: "echo once >> installs" });
  const builder = builderOf();

  const [, isSetUp] = await Promise.all([
    builder.search("a", { model: scriptedModel(["None."]) }),
    builder.gate("test -f installs"),
  ]);
  const written = await builder.write("Notes", { path: "a.md", model: making("a.md") });
  const { path, run } = await builder.worktree();
  expect([isSetUp, written, readFileSync(join(path, "installs"), "utf8")]).toEqual([
    true,
    join(path, "a.md"),
    "once\n",
  ]);

  const verdict = say("VERDICT: APPROVE\nFINDINGS: none\nCHANGES: none");
  stack.model.script([call("view_file", { path: "b.md" }), verdict]);
  const critic = stack.outlast.withConfig({ model: "local/m" });
  expect(await builder.refineWith(critic, "Make b", { model: making("b.md") })).toMatchObject({ approved: true });
  expect(stack.model.requests.at(-1).last).not.toContain("ERROR");
  await critic.review({ author: builder });
  expect(stack.model.requests.at(-2).last).toContain("+++ b/a.md");

  const again = builderOf();
  expect(await again.write("Notes", { path: "a.md", model: making("a.md") })).toBe(written);
  const copies = [again.withConfig(), again.withConfig({ worktree: true }), again.withConfig({ worktree: false })];
  expect(await Promise.all(copies.map((copy) => copy.gate("test -f b.md")))).toEqual([true, false, false]);

  await builder.changes.merge(run);
  expect([stack.readFile("a.md"), stack.readFile("b.md")]).toEqual(["x\n", "x\n"]);
  await Promise.all([builder.close(), again.close()]);
});

test("the skill's examples pass the type checker, its test runs, and it names every call", async ({ stack }) => {
  const skill = readFileSync("skills/outlast-library/SKILL.md", "utf8");
  const examples = [...skill.matchAll(/^```js\n(.*?)^```/gms)].map(([, code], index) => {
    stack.writeFile(`${index}.mjs`, code);
    return `${index}.mjs`;
  });
  mkdirSync(stack.path("node_modules"));
  symlinkSync(resolve("."), stack.path("node_modules/outlast"));
  for (const name of ["zod", "@types"]) symlinkSync(resolve("node_modules", name), stack.path(`node_modules/${name}`));
  const flags = "--noEmit --allowJs --checkJs --strict --skipLibCheck --module nodenext --types node".split(" ");
  const options = { cwd: stack.dir, reject: false, all: true };

  const checked = await execa(resolve("node_modules/.bin/tsc"), [...flags, ...examples], options);
  const ran = await execa(process.execPath, [examples.at(-1)], { ...options, env: stack.env, extendEnv: false });

  expect(examples).toHaveLength(4);
  for (const { all, exitCode } of [checked, ran]) expect(exitCode, all).toBe(0);
  expect(stack.readFile("a.txt")).toBe("a");
  const methods = Object.getOwnPropertyNames(Outlast.prototype).filter((name) => !skill.includes(`${name}(`));
  expect(methods).toEqual(["constructor", "serve", "registerBackend", "close"]);
});
