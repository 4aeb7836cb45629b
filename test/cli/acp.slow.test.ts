import { existsSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect } from "vitest";
import { askClient } from "../../dist/activities/runtime/ask-client.js";
import { Updates } from "../../dist/cli/acp/updates.js";
import { openStore } from "../../dist/lib/store/store.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { Editor } from "../support/editor.js";
import { call, held, httpError, KEY, MODELS, say, together } from "../support/model-server.js";
import { NO_SANDBOX, test } from "../support/pooled-stack.js";

const MODEL = ["--model", MODELS.chat];
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const never = () => new Promise(() => {});
const replace = (path, oldText, newText) => call("replace_text", { path, edits: [{ oldText, newText }] });
const texts = async (stack, run) => (await stack.events(run, "result")).map(({ text }) => text);

test("a turn with an unsaved buffer, permissions and a terminal; then a cancel, a reload and another turn", async ({
  stack,
}) => {
  stack.writeFile("a.txt", "one\n");
  stack.writeFile("dos.txt", "x\r\ny\r\n");
  stack.model.script([
    together(
      say("Looking."),
      call("set_plan", { title: "Mend", items: ["Edit"] }),
      call("view_file", { path: "a.txt" }),
    ),
    together(replace("a.txt", "unsaved", "edited"), replace("dos.txt", "y", "z")),
    call("create_file", { path: "no.txt", text: "no" }),
    call("run_shell", { command: 'cat a.txt; echo "key=$OPENAI_API_KEY"; exit 4' }),
    say("Done."),
    call("run_shell", { command: "exec sleep 60" }),
    say("Again."),
  ]);
  const editor = await Editor.open(stack, MODEL);
  editor.buffers.set(stack.path("a.txt"), "one\nunsaved\n");
  editor.choose = async ({ toolCall }) => (toolCall.title.includes("no.txt") ? "reject_once" : "allow_once");
  const id = await editor.begin();

  expect(await editor.prompt("Mend it")).toBe("end_turn");
  const [, viewed, , , refused, ran] = await texts(stack, id);
  expect(viewed).toContain("unsaved");
  expect(refused).toContain("Refused");
  expect(ran).toMatch(/^ERROR: Exit status 4\.\none\nedited\nkey=\nCredentials are withheld/);
  expect([stack.readFile("dos.txt"), existsSync(stack.path("no.txt"))]).toEqual(["x\r\nz\r\n", false]);
  expect(editor.written).toEqual([stack.path("a.txt")]);
  const diff = { type: "diff", path: stack.path("a.txt"), oldText: "one\nunsaved\n", newText: "one\nedited\n" };
  expect(editor.questions[0].toolCall).toMatchObject({ toolCallId: editor.calls[2].toolCallId, content: [diff] });
  expect(editor.questions[3].toolCall.content[0].content.text).toContain("not confined");
  expect(editor.calls).toMatchObject([
    { kind: "think", status: "completed" },
    { kind: "read", status: "completed", locations: [{ path: stack.path("a.txt") }] },
    { kind: "edit", status: "completed", content: [diff] },
    { kind: "edit", status: "completed" },
    { kind: "edit", status: "failed" },
    { kind: "execute", status: "failed", content: [{ type: "terminal", terminalId: "0" }] },
  ]);
  expect(editor.of("plan")[0].entries).toEqual([{ content: "Edit", priority: "medium", status: "pending" }]);
  expect([editor.said(), editor.said("user_message_chunk")]).toEqual([
    expect.stringMatching(/^Looking\.\s+> Credentials are withheld.*\s+Done\.$/),
    "",
  ]);

  const waiting = editor.prompt("Wait");
  await expect.poll(() => editor.terminals.length).toBe(2);
  await editor.cancel();
  expect(await waiting).toBe("cancelled");
  expect(await editor.terminals[1].closed).toEqual([null, "SIGKILL"]);
  expect(await editor.close()).toBe(0);
  for (const line of editor.stdout.trimEnd().split("\n")) expect(JSON.parse(line).jsonrpc).toBe("2.0");
  expect(editor.stdout).not.toContain(KEY);

  const reopened = await Editor.open(stack, MODEL);
  const { sessions } = await reopened.request("session/list", { cwd: stack.dir });
  expect(sessions).toMatchObject([{ sessionId: id, title: "Mend it" }]);
  await reopened.load(id);
  expect(reopened.said("user_message_chunk")).toBe("Mend itWait");
  expect(reopened.said()).toBe(editor.said());
  const outline = ({ calls }) => calls.map(({ toolCallId, title, status }) => [toolCallId, title, status]);
  expect(outline(reopened)).toEqual(outline(editor));
  expect(reopened.calls[2].content).toEqual([diff]);
  expect(reopened.calls[5].content[0].content.text).toContain("edited");
  expect(await reopened.prompt("Once more")).toBe("end_turn");
  expect(await stack.outlast.runs.turns(id)).toMatchObject([{}, { status: "stopped" }, { answer: "Again." }]);
});

test("undo goes back to what the user had typed and not saved", async ({ stack }) => {
  const typed = { "a.txt": "one\ntyped\n", "dös.txt": "one\ntyped\n", "new.txt": "one\ntyped\n" };
  stack.writeFile("a.txt", "one\n");
  stack.writeFile("dös.txt", "one\r\n");
  const paths = Object.keys(typed);
  stack.model.script([...paths.map((path) => replace(path, "one", "two")), say("Done.")]);
  const editor = await Editor.open(stack, [...MODEL, "--approve", "auto"]);
  for (const path of paths) editor.buffers.set(stack.path(path), typed[path]);
  const id = await editor.begin();
  await editor.prompt("Go.");
  const files = () => paths.map((path) => stack.readFile(path));
  const edited = files();
  expect(edited).toEqual(Array(3).fill("two\ntyped\n"));

  await stack.outlast.changes.undo(id);
  expect(files()).toEqual(["one\ntyped\n", "one\r\ntyped\r\n", "one\ntyped\n"]);
  await stack.outlast.changes.redo(id);
  expect(files()).toEqual(edited);
  await editor.close();
});

test("a closed editor refuses nothing: the run goes on from the disk, and a load picks up its question", async ({
  stack,
}) => {
  stack.writeFile("a.txt", "saved\n");
  const last = held(say("Both made."));
  const command = `: ${"a".repeat(1500)}; echo ran >> log.txt; : ${"b".repeat(1500)}`;
  stack.model.script([
    call("run_shell", { command }),
    call("view_file", { path: "a.txt" }),
    call("create_file", { path: "b.txt", text: "b" }),
    call("create_file", { path: "new/c.txt", text: "c" }),
    last,
    say("Heard."),
  ]);
  const editor = await Editor.open(stack, MODEL);
  editor.buffers.set(stack.path("a.txt"), "unsaved\n");
  editor.choose = never;
  const id = await editor.begin();
  editor.prompt("Make them").catch(() => undefined);
  await expect.poll(() => editor.questions.length).toBe(1);
  expect(editor.questions[0].toolCall.content[0].content.text).toContain(command);
  expect(await editor.close()).toBe(0);

  await stack.outlast.runs.approve(id);
  await expect.poll(async () => (await stack.outlast.runs.get(id)).pending_approvals[0]?.tool).toBe("create_file");
  expect((await texts(stack, id))[1]).toContain("|saved");
  expect(stack.readFile("log.txt")).toBe("ran\n");

  const reopened = await Editor.open(stack, MODEL);
  reopened.choose = async () => "allow_always";
  await reopened.load(id);
  await last.reached;
  expect(reopened.written).toEqual([stack.path("b.txt"), stack.path("new/c.txt")]);
  await expect.poll(() => reopened.of("current_mode_update").at(-1)?.currentModeId).toBe("auto");
  const steering = reopened.prompt("And tell me");
  await expect.poll(async () => (await stack.events(id, "message")).length).toBe(2);
  last.release();
  expect(await steering).toBe("end_turn");
  expect(reopened.said()).toMatch(/Both made\.Heard\.$/);
  expect(reopened.said("user_message_chunk")).toBe("Make them");
});

test.skipIf(NO_SANDBOX)(
  "a command in the terminal outlives the worker and runs once; one that nobody approved stays out of it",
  async ({ stack }) => {
    stack.model.script([
      call("run_shell", { command: "echo once >> log.txt; until [ -e go ]; do sleep 0.05; done; echo out" }),
      call("run_shell", { command: "echo allowed" }),
      call("run_shell", { command: "exec sleep 60", timeout: 0.1 }),
      say("Done."),
    ]);
    const editor = await Editor.open(stack, [...MODEL, "--allow", "echo allowed"]);
    const id = await editor.begin();
    const turn = editor.prompt("Run them");
    await expect.poll(() => editor.terminals.length).toBe(1);
    await stack.kill("worker");
    stack.writeFile("go", "");

    expect(await turn).toBe("end_turn");
    expect(await texts(stack, id)).toEqual(["out", "allowed", expect.stringContaining("Killed at its timeout")]);
    expect(stack.readFile("log.txt")).toBe("once\n");
    expect(editor.terminals).toMatchObject([{ released: true }, { released: true }]);
  },
);

test("bad input is named and stops nothing; a bare editor's context and MCP servers reach the model", async ({
  stack,
}) => {
  stack.model.script([call("mcp__ed__where"), say("Seen."), httpError(401, { message: "No such key" })]);
  const editor = await Editor.open(stack, MODEL, {});
  editor.child.stdin.write("not json\n[1]\n");
  const refusal = (request) => request.then(JSON.stringify, (error) => JSON.stringify([error.message, error.data]));
  expect(await refusal(editor.request("session/new", { cwd: "here", mcpServers: [] }))).toContain("cwd must be");
  expect(await refusal(editor.request("session/new", { mcpServers: [] }))).toContain("cwd");
  expect(await refusal(editor.load("gone"))).toMatch(/not found/i);
  const args = [fileURLToPath(new URL("../support/mcp-server.js", import.meta.url)), `${stack.outside}/log`];
  const id = await editor.begin([{ name: "ed", command: process.execPath, args, env: [] }]);
  expect(await refusal(editor.prompt(" "))).toContain("empty");
  expect(await refusal(editor.prompt("x".repeat(33 * 2 ** 20)))).toContain("over 32 MiB");
  expect(await refusal(editor.request("session/set_mode", { sessionId: id, modeId: "none" }))).toContain("ask, auto");
  expect(await stack.outlast.runs.turns(id)).toEqual([]);

  let withdrawn = false;
  editor.choose = async (_, signal) => {
    signal.onabort = () => (withdrawn = true);
    await stack.outlast.runs.approve(id);
    return never();
  };
  const { href } = pathToFileURL(stack.path("my notes.md"));
  const context = [
    { type: "resource_link", name: "notes", uri: `${href}#L3` },
    { type: "resource", resource: { uri: href, text: "the selection" } },
    { type: "image", mimeType: "image/png", data: PNG },
  ];
  expect(await editor.prompt("Look at", ...context)).toBe("end_turn");
  expect(withdrawn).toBe(true);
  const [message] = await stack.events(id, "message");
  expect(message.text).toMatch(/my notes\.md#L3.*the selection/s);
  expect(message.attachments).toMatchObject([{ media_type: "image/png" }]);
  expect(await texts(stack, id)).toEqual([stack.env.HOME]);
  expect(await refusal(editor.prompt("More"))).toContain("No such key");
});

test("stdout carries nothing but protocol, whatever a dependency prints", async ({ stack }) => {
  stack.writeFile("noisy.cjs", 'process.on("exit", () => process.stdout.write("A dependency prints."));');
  const env = { NODE_OPTIONS: `--require ${stack.path("noisy.cjs")}` };
  const { stdout, stderr } = await stack.cli("acp", { input: "not json", env });
  expect([JSON.parse(stdout), stderr]).toMatchObject([{ error: { code: -32700 } }, "A dependency prints."]);
});

test("text arrives while the model is still writing, and a cancel ends a stream or a question", async ({ stack }) => {
  stack.model.script([say("So far", { breaks: "stall" })]);
  const editor = await Editor.open(stack, MODEL, {});
  await editor.begin();
  const streaming = editor.prompt("Talk");
  await expect.poll(() => editor.said()).toBe("So far");
  await editor.cancel();
  expect(await streaming).toBe("cancelled");

  stack.model.script([call("create_file", { path: "a.txt", text: "a" })]);
  editor.choose = () => editor.cancel().then(never);
  expect(await editor.prompt("Write")).toBe("cancelled");
  expect([editor.calls[0].status, existsSync(stack.path("a.txt"))]).toEqual(["failed", false]);
});

test("a request waits visibly for a host that is away, and is answered once", async ({ stack }) => {
  const closing = held(say("Done."));
  stack.model.script([closing]);
  const host = { name: "a script", methods: ["double"] };
  const { id } = await stack.outlast.runs.start("Wait", { model: MODELS.chat, host });
  const store = await openStore(locateHome(stack.env));
  const notices = [];
  const { signal } = new AbortController();
  const notice = async (_, text) => notices.push(text);
  const asker = { store, run: await store.runs.get(id), signal, stop: signal, notice };
  const question = { method: "double", params: { n: 21 } };

  expect(await askClient(asker, question)).toEqual({ how: "away" });
  const patient = askClient(asker, { ...question, key: "k", wait: true });
  await expect.poll(() => notices).toEqual(["Waiting for a script, which is not connected."]);
  let calls = 0;
  const hosting = await stack.outlast.serve(host.name, { double: async ({ n }) => n * 2 * ++calls });
  expect(await patient).toEqual({ how: "answered", value: 42 });
  expect(await askClient(asker, { ...question, key: "k" })).toEqual({ how: "answered", value: 42 });
  await hosting.close();

  const leaving = await stack.outlast.serve(host.name, { double: () => leaving.close().then(never) });
  expect(await askClient(asker, { ...question, key: "l" })).toEqual({ how: "lost" });
  closing.release();
  await expect.poll(() => store.requests.find({ run: id, key: "k" })).toBeUndefined();
  await store.close();
});

test("streamed text is sent once, and a retry that differs starts a paragraph", () => {
  const updates = new Updates("/");
  const reply = { type: "reply", run: "r", step: 1, parts: [{ type: "text", text: "Hi there" }] };
  const sent = [...["Hel", "Hello", "He", "Hi"].flatMap((text) => updates.draft(text)), ...updates.of(reply)];
  expect(sent.map(({ content }) => content.text)).toEqual(["Hel", "lo", "\n\nHi", " there"]);
});
