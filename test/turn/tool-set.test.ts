import { execFileSync } from "node:child_process";
import { expect } from "vitest";
import { call, MODELS, say, together } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const through = (name, args) => call("call_tool", { name, args });

function repository(stack) {
  const git = (...args) => execFileSync("git", args, { cwd: stack.dir });
  stack.writeFile("src/a.js", "1\n");
  git("init", "-qb", "fix-dates");
  git("config", "user.name", "A");
  git("config", "user.email", "a@example.com");
  git("add", ".");
  git("commit", "-qm", "First");
  return git;
}

async function turn(stack, options = {}) {
  const { id } = await stack.outlast.runs.start("Do it.", { model: MODELS.messages, ...options });
  return stack.outlast.runs.wait(id);
}

test("the prompt and tools take at most 10,000 characters on each wire, and name every other tool", async ({
  stack,
}) => {
  repository(stack);
  stack.model.script([say("Done.")]);
  await Promise.all(Object.values(MODELS).map((model) => turn(stack, { model })));

  expect(stack.model.requests).toHaveLength(3);
  for (const { system, body, tools, offered } of stack.model.requests) {
    expect(system.length + JSON.stringify(body.tools).length).toBeLessThanOrEqual(10_000);
    expect(tools.join(" ")).toBe(
      "view_file ls grep replace_text create_file run_shell ask_user give_up load_tools call_tool",
    );
    const findable = ["delegate_search", "query_graph", "run_shell_bg", "fetch_page", "edit_file", "read_skill"];
    expect(offered).toEqual(expect.arrayContaining(findable));
  }
});

test("a tool that is called through call_tool is itself to all but the model", async ({ stack }) => {
  const git = repository(stack);
  stack.writeFile("src/a.js", "2\n");
  const commit = { message: "Second", paths: ["src/a.js"] };
  stack.model.script([
    call("load_tools", { names: ["git_commit", "background", "teleport"] }, { thinking: "Which?" }),
    call("call_tool", { name: "git_commit", args: commit }, { thinking: "That one." }),
    together(
      through("git_log", '{"n":1}'),
      call("call_tool", { name: "git_log", n: 1 }),
      call("git_log", { n: 1 }),
      through("git_log", { n: 0 }),
      through("git_log", "[1]"),
      through("teleport", {}),
    ),
    through("run_shell_bg", { command: "true" }),
    say("Done."),
  ]);
  const waiting = await turn(stack, { approve: "ask", allow: ["git add", "git commit"] });
  expect(waiting.pending_approvals).toMatchObject([{ tool: "run_shell_bg" }]);
  await stack.outlast.runs.configure(waiting.id, { approve: "auto" });
  expect(await stack.outlast.runs.wait(waiting.id)).toMatchObject({ answer: "Done." });

  expect(String(git("log", "-1", "--format=%s"))).toBe("Second\n");
  const results = await stack.events(waiting.id, "result");
  const [loaded, committed, ...rest] = results.toSorted((a, b) => a.call.localeCompare(b.call));
  expect(loaded.text).toMatch(/^run_shell_bg: .*\nArguments: {.*shell_stop: .*git_commit: .*no tool named teleport/s);
  expect(committed).toMatchObject({ tool: "git_commit", error: false });
  expect(rest.slice(0, 6).map(({ text }) => text)).toEqual([
    ...Array(3).fill(expect.stringMatching(/^\w+ \S+ A: Second$/)),
    expect.stringMatching(/^ERROR: .*git_log: The latest commits.\nArguments: .*"maximum":200/s),
    expect.stringMatching(/^ERROR: .*as an object/),
    expect.stringMatching(/^ERROR: There is no tool named teleport.*call_tool.*git_log/s),
  ]);
  const [first, ...later] = stack.model.requests;
  for (const { body } of later) expect([body.system, body.tools]).toEqual([first.body.system, first.body.tools]);
  expect(later.at(-1).messages.filter(({ role }) => role === "assistant")[1]).toMatchObject({
    thinking: ["That one."],
    calls: [{ name: "call_tool", args: { name: "git_commit", args: commit } }],
  });
});

test("another agent's name for a tool is that tool, with its approval", async ({ stack }) => {
  stack.writeFile("a", "one\n");
  stack.writeFile("many", "x\n".repeat(6000));
  stack.writeFile(".claude/skills/release/SKILL.md", "---\nname: release\ndescription: Ship it\n---\nTag it.\n");
  const edit = { file_path: "a", old_string: "one", new_string: "two" };
  stack.model.script([
    call("Edit", edit),
    together(call("Read", { file_path: "a" }), call("functions.ls", { pattern: "a" }), call("Grep", { pattern: "x" })),
    say("Done."),
  ]);
  const { id, pending_approvals } = await turn(stack, { approve: "ask" });
  expect(pending_approvals).toMatchObject([{ tool: "replace_text" }]);
  await stack.outlast.runs.approve(id, { call: pending_approvals[0].call });
  await stack.outlast.runs.wait(id);

  const { messages, system, body } = stack.model.requests.at(-1);
  expect(messages[1].calls).toMatchObject([{ name: "Edit", args: edit }]);
  expect(messages.slice(-3).map(({ text }) => text)).toEqual([
    "1|two",
    expect.stringMatching(/^a +4$/m),
    expect.stringMatching(/\[Cut: .* There are more than those\./),
  ]);
  expect(/# Skills\n.*\n((?:- .*\n?)+)/.exec(system)[1].trim()).toBe("- release: Ship it");
  expect(JSON.stringify(body.tools)).toContain("In seconds. Above 0.");
});

test("the task is followed by the workspace's facts, and the prompt outlasts a turn and a new root", async ({
  stack,
}) => {
  repository(stack);
  stack.writeFile("src/a.js", "2\n");
  stack.writeFile(".env", "A=1");
  stack.writeFile("a\n<workspace>, b", "");
  stack.writeFile("../other/AGENTS.md", "Other rules.");
  stack.model.script([through("add_root", { path: "../other" }), say("Opened.", { thinking: "Good." }), say("Again.")]);
  const { id, pending_approvals } = await turn(stack);
  await stack.outlast.runs.approve(id, { call: pending_approvals[0].call });
  await stack.outlast.runs.wait(id);
  expect(await turn(stack, { resume: id, roots: [".", "../other"] })).toMatchObject({ answer: "Again." });

  const [first, , last] = stack.model.requests;
  const odd = '"a\\n\\u003cworkspace>, b"';
  expect(first.messages).toMatchObject([{ text: "Do it." }]);
  expect(first.facts[0].split("\n")).toEqual([
    expect.stringMatching(/^Date: \d{4}-\d\d-\d\d$/),
    "Branch: fix-dates",
    `Uncommitted: M src/a.js, ?? ${odd}`,
    `Top level: src/, ${odd}`,
  ]);
  expect(first.system).not.toMatch(/fix-dates|\d{4}-\d\d-\d\d/);
  expect([last.body.system, last.body.tools]).toEqual([first.body.system, first.body.tools]);
  expect(last.facts).toEqual([first.facts[0], expect.stringContaining(`Also open: ${stack.path("../other")}`)]);
  expect(last.messages.flatMap(({ thinking = [] }) => thinking)).toEqual(["Good."]);
  expect((await stack.cli("show", id)).stdout).not.toContain("Top level");
});

test("the facts are bounded, and say nothing of what lies above the root", async ({ stack }) => {
  const git = repository(stack);
  stack.writeFile("above.txt", "");
  for (let n = 0; n < 300; n++) stack.writeFile(`src/file-${n}.js`, "");
  git("checkout", "-q", "--detach");
  stack.model.script([say("Done.")]);
  await turn(stack, { roots: ["src"] });

  const [facts] = stack.model.requests[0].facts;
  expect(facts).toMatch(/no branch.*\nUncommitted: \?\? file-0.js, .*, and 2\d\d more\nTop level: a.js, .* more$/);
  expect(facts).not.toContain("above");
  expect(facts.length).toBeLessThan(1400);
});
