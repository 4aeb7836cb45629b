import { appendFileSync, existsSync, renameSync } from "node:fs";
import { expect } from "vitest";
import { Editor } from "../support/editor.js";
import { overStdio } from "../support/mcp.js";
import { call, MODELS, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";

const OPTIONS = { model: "local/m", context: 100_000, approve: "auto", sandbox: "process" };
const view = (path, range = {}) => call("view_file", { path, ...range });
const create = (path, text) => call("create_file", { path, text });
const replace = (path, oldText, newText) => call("replace_text", { path, edits: [{ oldText, newText }] });
const sh = (command) => call("run_shell", { command });

/** A reply before which the user does something. */
const after = (act, reply) => () => {
  act();
  return reply;
};

async function turn(stack, replies, options = {}) {
  const left = [...replies, say("Done.")];
  stack.model.script(() => left.shift());
  const { id } = await stack.outlast.runs.start("Go.", { ...OPTIONS, ...options });
  return stack.outlast.runs.wait(id);
}

async function outcomes(stack, run) {
  const results = await stack.events(run, "result");
  return results.map(({ error, text }) => (error ? (text.includes("is stale") ? "stale" : text) : "ok"));
}

test("a call whose text is missing, null or misnamed changes nothing", async ({ stack }) => {
  const notebook = JSON.stringify({ nbformat: 4, cells: [{ id: "c", cell_type: "markdown", source: "one" }] });
  stack.writeFile("a.txt", "one\n");
  stack.writeFile("n.ipynb", notebook);
  const [viewed] = (await stack.calls([tool("view_file", { path: "a.txt", hashes: true })])).results;
  const line = viewed.text.replace("one", "");
  const calls = [{}, { text: null }, { body: "two" }].flatMap((rest) => {
    const edits = [{ oldText: "one", newText: rest.text, body: rest.body }];
    return [
      tool("create_file", { path: "a.txt", ...rest }),
      tool("replace_text", { path: "a.txt", edits }),
      tool("edit_cell", { path: "n.ipynb", cell_id: "c", edits }),
      tool("add_cell", { path: "n.ipynb", ...rest }),
    ];
  });
  const { results } = await stack.calls([
    ...calls,
    tool("edit_file", { path: "a.txt", commands: [[line, "c"]] }),
    tool("edit_file", { path: "a.txt", commands: [[line, "c", null]] }),
    tool("create_file", { path: "new.txt", body: "two" }),
  ]);
  expect(results.map(({ error }) => error)).toEqual(Array(15).fill(true));
  expect(results.at(-1).text).toContain("no argument body. It takes path, text.");
  expect([stack.readFile("a.txt"), stack.readFile("n.ipynb")]).toEqual(["one\n", notebook]);
  expect(existsSync(stack.path("new.txt"))).toBe(false);

  await stack.calls([[tool("create_file", { path: "a.txt", text: "" }), tool("create_file", { path: "new.txt" })]]);
  expect([stack.readFile("a.txt"), stack.readFile("new.txt")]).toEqual(["", ""]);
});

test("create_file is refused over a change that the model has not seen, across turns and a crash", async ({
  stack,
}) => {
  stack.writeFile("a.txt", "one\ntwo\n");
  const addLine = () => appendFileSync(stack.path("a.txt"), "mine\n");
  const first = await turn(stack, [
    view("a.txt"),
    after(addLine, create("./a.txt", "1")),
    // None of these shows the model the user's line.
    replace("a.txt", "one", "uno"),
    sh("echo built >> a.txt"),
    view("a.txt", { end: 1 }),
    create("a.txt", "2"),
  ]);
  expect(await outcomes(stack, first.id)).toEqual(["ok", "stale", "ok", "ok", "ok", "stale"]);

  await stack.kill("worker");
  const second = await turn(stack, [create("a.txt", "3")], { resume: first.id });
  expect(await outcomes(stack, second.id)).toEqual(["stale"]);
  expect(stack.readFile("a.txt")).toBe("uno\ntwo\nmine\nbuilt\n");

  stack.writeFile("unread.txt", "old\n");
  const third = await turn(
    stack,
    [
      create("unread.txt", "new\n"),
      view("a.txt"),
      replace("a.txt", "uno", "one"),
      sh("echo formatted >> a.txt; exit 0"),
      create("a.txt", "4\n"),
      after(() => stack.writeFile("a.txt", "\ufeff4\r\n"), create("a.txt", "5\n")),
      sh("echo formatted >> a.txt"),
      after(addLine, create("a.txt", "6\n")),
    ],
    { resume: second.id },
  );
  expect(await outcomes(stack, third.id)).toEqual([...Array(7).fill("ok"), "stale"]);
  expect([stack.readFile("unread.txt"), stack.readFile("a.txt")]).toEqual(["new\n", "\ufeff5\r\nformatted\nmine\n"]);
});

test("a command after a failed edit does not run, though the worker dies between them", async ({ stack }) => {
  const calls = [replace("absent", "a", "b"), call("add_root", { path: stack.outside }), sh("touch ran")];
  const { id } = await turn(stack, [{ calls: calls.flatMap((reply) => reply.calls) }]);
  await stack.kill("worker");
  await stack.outlast.runs.approve(id);
  await stack.reaches(id, "completed");
  expect(await outcomes(stack, id)).toEqual([
    expect.stringContaining("no file"),
    "ok",
    expect.stringContaining("Not run"),
  ]);
  expect(existsSync(stack.path("ran"))).toBe(false);
});

test("an MCP client and an editor's unsaved text have the same protection", async ({ stack }) => {
  stack.writeFile("a.txt", "one\n");
  const mcp = await overStdio(stack, "--write", "--sandbox", "process");
  const path = "a.txt";
  expect((await mcp.call("create_file", { path, body: "two" })).error).toContain("It takes path, text.");
  // This server lists edit_file, so its views have addresses.
  expect((await mcp.call("view_file", { path })).text).toMatch(/^1\|\w{4}\|one$/);
  await mcp.call("run_shell", { command: "echo built >> a.txt" });
  expect(await mcp.call("create_file", { path, text: "two\n" })).not.toHaveProperty("error");
  appendFileSync(stack.path(path), "mine\n");
  expect((await mcp.call("create_file", { path, text: "three\n" })).error).toContain("is stale");
  renameSync(stack.dir, `${stack.dir}-moved`);
  expect((await mcp.call("create_file", { path, text: "four\n" })).error).toContain("is gone");
  expect(existsSync(stack.dir)).toBe(false);
  renameSync(`${stack.dir}-moved`, stack.dir);

  const type = () => editor.buffers.set(stack.path(path), "two\nmine\nunsaved\n");
  stack.model.script([view(path), after(type, create(path, "5")), create(path, null), say("Done.")]);
  const editor = await Editor.open(stack, ["--model", MODELS.chat, "--approve", "auto"]);
  const id = await editor.begin();
  await editor.prompt("Go.");
  expect(await outcomes(stack, id)).toEqual(["ok", "stale", expect.stringContaining("`text` is missing")]);
  expect([editor.written, stack.readFile(path)]).toEqual([[], "two\nmine\n"]);
  await editor.close();
});
