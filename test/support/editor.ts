import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import { onTestFinished } from "./overlap.js";
import { BIN } from "./stack.js";

const EVERYTHING = { fs: { readTextFile: true, writeTextFile: true }, terminal: true };

/** An editor on the official SDK, which starts the built `outlast acp` and keeps all that it is told. */
export class Editor {
  updates = [];
  questions = [];
  /** Unsaved text, by path. */
  buffers = new Map();
  written = [];
  terminals = [];
  stdout = "";
  /** Gives the id of the option chosen. */
  choose = async (_question, _signal) => "allow_once";

  static async open(stack, flags = [], clientCapabilities = EVERYTHING) {
    const editor = new Editor(stack, flags);
    editor.hello = await editor.request("initialize", { protocolVersion: 1, clientCapabilities });
    return editor;
  }

  constructor(stack, flags) {
    this.stack = stack;
    this.child = spawn(process.execPath, [BIN, "acp", ...flags], {
      cwd: stack.outside,
      env: stack.env,
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.exited = once(this.child, "exit");
    onTestFinished(() => {
      this.child.kill("SIGKILL");
      for (const { shell } of this.terminals) shell.kill("SIGKILL");
    });
    const stream = ndJsonStream(Writable.toWeb(this.child.stdin), Readable.toWeb(this.child.stdout));
    this.child.stdout.on("data", (data) => {
      this.stdout += data;
    });
    const terminal = ({ params }) => this.terminals[Number(params.terminalId)];
    this.agent = client({ name: "test" })
      .onNotification("session/update", ({ params }) => void this.updates.push(params.update))
      .onRequest("session/request_permission", async ({ params, signal }) => {
        this.questions.push(params);
        return { outcome: { outcome: "selected", optionId: await this.choose(params, signal) } };
      })
      .onRequest("fs/read_text_file", ({ params: { path } }) => ({
        content: this.buffers.get(path) ?? readFileSync(path, "utf8").replaceAll("\r\n", "\n"),
      }))
      .onRequest("fs/write_text_file", ({ params: { path, content } }) => {
        this.written.push(path);
        this.buffers.delete(path);
        writeFileSync(path, content);
      })
      .onRequest("terminal/create", ({ params }) => this.openTerminal(params))
      .onRequest("terminal/wait_for_exit", async (request) => {
        const [exitCode, signal] = await terminal(request).closed;
        return { exitCode, signal };
      })
      .onRequest("terminal/output", (request) => ({ output: terminal(request).output, truncated: false }))
      .onRequest("terminal/kill", (request) => void terminal(request).shell.kill("SIGKILL"))
      .onRequest("terminal/release", (request) => {
        terminal(request).released = true;
      })
      .connect(stream).agent;
  }

  openTerminal({ command, args, cwd, env }) {
    const variables = { ...this.stack.env, ...Object.fromEntries(env.map(({ name, value }) => [name, value])) };
    const shell = spawn(command, args, { cwd, env: variables, stdio: ["ignore", "pipe", "ignore"] });
    const terminal = { shell, output: "", closed: once(shell, "close") };
    shell.stdout.on("data", (data) => {
      terminal.output += data;
    });
    return { terminalId: String(this.terminals.push(terminal) - 1) };
  }

  request(method, params) {
    return this.agent.request(method, params);
  }

  async begin(mcpServers = []) {
    ({ sessionId: this.sessionId } = await this.request("session/new", { cwd: this.stack.dir, mcpServers }));
    return this.sessionId;
  }

  load(sessionId) {
    this.sessionId = sessionId;
    return this.request("session/load", { sessionId, cwd: this.stack.dir, mcpServers: [] });
  }

  async prompt(text, ...more) {
    const prompt = [{ type: "text", text }, ...more];
    return (await this.request("session/prompt", { sessionId: this.sessionId, prompt })).stopReason;
  }

  cancel() {
    return this.agent.notify("session/cancel", { sessionId: this.sessionId });
  }

  /** Hangs up, and gives the agent's exit status. */
  async close() {
    this.child.stdin.end();
    return (await this.exited)[0];
  }

  of(kind) {
    return this.updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  }

  said(kind = "agent_message_chunk") {
    return this.of(kind)
      .map(({ content }) => content.text)
      .join("");
  }

  /** Each call as the editor would now show it. */
  get calls() {
    return this.of("tool_call").map((call) =>
      Object.assign(
        {},
        call,
        ...this.of("tool_call_update").filter(({ toolCallId }) => toolCallId === call.toolCallId),
      ),
    );
  }
}
