import { isAbsolute } from "node:path";
import {
  agent,
  type ClientCapabilities,
  type McpServer,
  type NewSessionRequest,
  PROTOCOL_VERSION,
  RequestError,
  type SessionInfo,
  type SessionModeState,
  type Stream,
} from "@agentclientprotocol/sdk";
import { messageOf, type Variables } from "#engine";
import { newRunId } from "../../lib/client/begin.js";
import { Outlast, OutlastError, type RunOptions, type RunView, UsageError } from "../../lib/client/index.js";
import { isFolder } from "../../lib/system/home.js";
import { screensOf } from "../kinds.js";
import { EditorSession } from "./conversation.js";

const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;

const MODES = [
  { id: "ask", name: "Ask", description: "Ask before each edit and command." },
  { id: "auto", name: "Auto", description: "Edit and run commands without asking." },
  { id: "off", name: "Read only", description: "Refuse edits and commands." },
  { id: "none", name: "No approvals", description: "Ask nothing, not even to open the network." },
] as const;

interface AgentOptions {
  version: string;
  env: Variables;
  /** For every turn. Its `roots` are opened beside the editor's folders. */
  defaults: RunOptions;
  terminal: boolean;
  warn(text: string): void;
}

/** Serves one editor until it disconnects, which stops no run. */
export async function serveEditor(
  stream: Stream,
  { version, env, defaults, terminal, warn }: AgentOptions,
): Promise<void> {
  const conversations = new Map<string, EditorSession>();
  let capabilities: ClientCapabilities = {};
  /** `none` is offered only if the command line chose it, or the conversation is already in it. */
  const offered = (current?: string) =>
    MODES.filter(({ id }) => id !== "none" || [current, defaults.approve].includes(id));
  const modesOf = ({ mode }: EditorSession): SessionModeState => ({
    currentModeId: mode,
    availableModes: offered(mode),
  });

  function clientIn(cwd: string): Outlast {
    if (!isAbsolute(cwd) || !isFolder(cwd))
      throw new UsageError(`cwd must be the absolute path of a folder, and ${cwd} is not.`);
    return new Outlast({ cwd, env, onNotice: warn });
  }

  async function open(id: string, outlast: Outlast, request: NewSessionRequest): Promise<EditorSession> {
    const options = {
      ...defaults,
      approve: defaults.approve ?? outlast.catalog.defaults().approve ?? "ask",
      roots: [request.cwd, ...(request.additionalDirectories ?? []), ...(defaults.roots ?? [])],
      mcpServers: Object.fromEntries(request.mcpServers.map((server) => [server.name, serverOf(server)])),
    };
    const editor = { client: connection.client, capabilities };
    const conversation = new EditorSession(id, { outlast, editor, options, warn });
    await conversations.get(id)?.close();
    conversations.set(id, conversation);
    return conversation;
  }

  function find(sessionId: string): EditorSession {
    const conversation = conversations.get(sessionId);
    if (!conversation) throw RequestError.sessionNotFound(sessionId);
    return conversation;
  }

  const connection = agent({ name: "outlast" })
    .onRequest("initialize", ({ params }) => {
      capabilities = { ...params.clientCapabilities, ...(!terminal && { terminal: false }) };
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo: { name: "outlast", title: "Outlast", version },
        agentCapabilities: {
          loadSession: true,
          promptCapabilities: { image: true, embeddedContext: true },
          mcpCapabilities: { http: true, sse: true },
          sessionCapabilities: { list: {}, additionalDirectories: {} },
        },
      };
    })
    .onRequest("session/new", ({ params }) =>
      withErrors(async () => {
        const conversation = await open(newRunId(), clientIn(params.cwd), params);
        // An editor drops updates for a session whose id it has not received yet.
        setImmediate(() => conversation.offerCommands());
        return { sessionId: conversation.id, modes: modesOf(conversation) };
      }),
    )
    .onRequest("session/load", ({ params }) =>
      withErrors(async () => {
        const outlast = clientIn(params.cwd);
        const turns = (await outlast.runs.turns(params.sessionId)).filter(isConversation);
        const last = turns.at(-1);
        if (!last && !conversations.has(params.sessionId)) {
          await outlast.close();
          throw RequestError.sessionNotFound(params.sessionId);
        }
        const conversation = await open(params.sessionId, outlast, params);
        await conversation.replay(turns);
        // The response to the load must reach the editor before any request does.
        if (last) setImmediate(() => conversation.rejoin(last));
        setImmediate(() => conversation.offerCommands());
        return { modes: modesOf(conversation) };
      }),
    )
    .onRequest("session/list", ({ params: { cwd } }) =>
      withErrors(async () => ({ sessions: await sessionsOf(clientIn(cwd ?? "/"), Boolean(cwd)) })),
    )
    .onRequest("session/prompt", ({ params }) =>
      withErrors(async () => ({ stopReason: await find(params.sessionId).prompt(params.prompt) })),
    )
    .onRequest("session/set_mode", ({ params }) =>
      withErrors(async () => {
        const conversation = find(params.sessionId);
        const modes = offered(conversation.mode);
        const mode = modes.find(({ id }) => id === params.modeId);
        if (!mode) throw new UsageError(`modeId must be one of ${modes.map(({ id }) => id).join(", ")}.`);
        await conversation.setMode(mode.id);
      }),
    )
    .onNotification("session/cancel", ({ params }) => {
      const cancelling = conversations.get(params.sessionId)?.cancel();
      cancelling?.catch((error: unknown) => warn(messageOf(error)));
    })
    .connect(stream);

  await connection.closed;
  await Promise.all([...conversations.values()].map((conversation) => conversation.close()));
}

/** An editor shows an error's message, and the SDK's own for anything thrown is "Internal error". */
async function withErrors<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof OutlastError)) throw error;
    throw new RequestError(error instanceof UsageError ? INVALID_PARAMS : INTERNAL_ERROR, error.message);
  }
}

function serverOf(server: McpServer): NonNullable<RunOptions["mcpServers"]>[string] {
  const table = (pairs: Array<{ name: string; value: string }>): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  if ("url" in server) return { type: server.type, url: server.url, headers: table(server.headers) };
  return { command: server.command, args: server.args, env: table(server.env) };
}

/** Not a fleet, a sub-agent or a follow-up question. */
function isConversation(run: Pick<RunView, "kind" | "conversation">): boolean {
  return screensOf(run).callsModel === true && !/[#/]/.test(run.conversation);
}

/** Newest first, each under its first turn's title. */
async function sessionsOf(outlast: Outlast, here: boolean): Promise<SessionInfo[]> {
  const sessions = new Map<string, SessionInfo>();
  const runs = await outlast.runs.list({ here }).finally(() => outlast.close());
  for (const { conversation, cwd, title, updated_at } of runs.filter(isConversation))
    sessions.set(conversation, {
      sessionId: conversation,
      cwd,
      updatedAt: updated_at,
      ...sessions.get(conversation),
      title,
    });
  return [...sessions.values()];
}
