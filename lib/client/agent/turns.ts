import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import { isRoot, oneLine, type Run, type RunEvent, type RunView, type TurnSpec, UsageError } from "#engine";
import { jsonIn, Unclear } from "../../kinds/pattern/verdicts.js";
import { TURN } from "../../kinds/turn/kind.js";
import { hashOf } from "../../store/blobs.js";
import type { Writer } from "../../store/writer.js";
import { begin, lastTurn, type NewRun, userMessage } from "../begin.js";
import { checkSandbox } from "../spec.js";
import { type Call, CallError, type LibraryAgent } from "./agent.js";
import { requireEditing } from "./named-agent.js";
import { type CallOptions, checkOptions, type TurnOptions } from "./options.js";
import { pathIn } from "./worktree.js";

const TURN_OPTIONS = ["resume", "attach"];

/** A zod schema, from whichever copy of zod 4 the caller has. */
export interface Schema<T> {
  parseAsync(value: unknown): Promise<T>;
}

interface Turn<T> extends Omit<Call<T>, "begin"> {
  /** The prompt. Without it, the turn only does what `events` ask. */
  task?(id: string, spec: TurnSpec): string;
  attach?: string[];
  events?: RunEvent[];
}

/** A turn that does not extend the context is read-only. */
export function callTurn<T>(agent: LibraryAgent, call: Turn<T>, overrides: TurnOptions): Promise<T> {
  const { session, worktree } = agent;
  const { method, subject, context, task, attach, events } = call;
  const start: Call<T>["begin"] = async ({ id, options, after }) => {
    if (typeof subject !== "string") throw new UsageError(`${method} takes a string.`);
    const title = oneLine(options.title ?? `${method}: ${userMessage(session, "prompt", subject).text}`, 120);
    const workspace = await worktree?.workspace();
    // A file that git does not track is only in the user's checkout.
    const files = (attach ?? options.attach)?.map(
      (file) => [pathIn(workspace, resolve(session.cwd, file))].find(existsSync) ?? file,
    );
    const { uploads } = userMessage(session, "prompt", subject, files);
    const own = await agent.specOf(options);
    const asked = context === "extends" ? own : { ...own, read_only: true };
    await checkSandbox(session, asked);
    const store = (spec: TurnSpec): Promise<Run> => {
      const position: NewRun["position"] = async (writer) => ({
        follows: after && (await writer.end(after.id)),
        conversation: after && context === "extends" ? await conversationAfter(writer, after) : undefined,
      });
      const message = task && { ...userMessage(session, "prompt", task(id, spec)), uploads };
      return begin(session, { id, started: { ...TURN, title, spec }, position, message, events });
    };
    await (worktree?.begin(session, { id, spec: asked, signal: options.signal }, store) ?? store(asked));
  };
  return agent.perform({ ...call, worktree, begin: start }, overrides);
}

/** If another turn already follows this one, as after `withConfig`, a new conversation is forked. */
async function conversationAfter({ runs }: Writer, after: Run): Promise<string | undefined> {
  return isRoot(after.id) && (await lastTurn(runs, after)).id === after.id ? after.conversation : undefined;
}

const answerOf = ({ answer }: RunView): string => String(answer);

export async function ask(agent: LibraryAgent, subject: string, options: TurnOptions): Promise<string> {
  const call = { method: "ask", subject, context: "extends", task: () => subject, read: answerOf } as const;
  return callTurn(agent, call, checkOptions(options, TURN_OPTIONS));
}

export async function carryOut(agent: LibraryAgent, subject: string, options: TurnOptions): Promise<string> {
  const task = (): string => `${subject}\n\nCarry this out, and report what you did.`;
  const call: Turn<string> = { method: "do", subject, context: "extends", task, read: answerOf };
  return callTurn(agent, call, checkOptions(options, TURN_OPTIONS));
}

export async function write(
  agent: LibraryAgent,
  subject: string,
  given: TurnOptions & { path?: string },
): Promise<string> {
  const options = checkOptions(given, [...TURN_OPTIONS, "path"]);
  requireEditing("write", { ...agent.defaults, ...options });
  const { cwd } = agent.session;
  const [folder = "."] = options.roots ?? agent.defaults.roots ?? [];
  const pathOf = (id: string): string => {
    const words = subject.toLowerCase().match(/[a-z0-9]+/g) ?? ["text"];
    const name = `${words.join("-").slice(0, 40).replace(/-$/, "")}-${hashOf(id).slice(0, 6)}.md`;
    return options.path ? resolve(cwd, options.path) : resolve(cwd, folder, name);
  };
  const read = (run: RunView): string => {
    const path = pathIn(run.workspace, pathOf(run.id));
    // When a script is run again, a later call may have moved the file.
    const wasWritten = run.files_changed.some((name) => resolve(String(run.roots[0]), name) === path);
    // A command may have written a file that git ignores, which is not among the changes.
    const file = statSync(path, { throwIfNoEntry: false });
    const isFresh = file?.isFile() && file.ctimeMs > Date.parse(run.created_at);
    if (wasWritten ? !file?.isDirectory() : isFresh) return path;
    throw new CallError(`Run ${run.id} did not write ${path}. It said: ${oneLine(answerOf(run), 300)}`, run);
  };
  const task = (id: string, { workspace }: TurnSpec): string =>
    `Write this to the file ${pathIn(workspace, pathOf(id))}:\n\n${subject}`;
  return callTurn(agent, { method: "write", subject, context: "extends", task, read }, options);
}

export async function summarize(agent: LibraryAgent, file: string, options: CallOptions): Promise<string> {
  const task = (): string => `Summarize the attached file, ${file}. Answer with the summary alone.`;
  const call: Turn<string> = { method: "summarize", subject: file, task, attach: [file], read: answerOf };
  return callTurn(agent, call, checkOptions(options));
}

export async function search(agent: LibraryAgent, subject: string, options: CallOptions): Promise<string> {
  const task = (): string =>
    `Search the project for this: ${subject}\n\nAnswer with one finding a line, as path:line and a few words. If there are none, say so.`;
  return callTurn(agent, { method: "search", subject, task, read: answerOf }, checkOptions(options));
}

export async function extract<T>(
  agent: LibraryAgent,
  subject: string,
  schema: Schema<T>,
  options: CallOptions & Pick<TurnOptions, "attach">,
): Promise<T> {
  if (!(Object(schema) as Partial<z.ZodType>)._zod) throw new UsageError("extract needs a schema made with zod 4.");
  const { $schema: _, ...shape } = z.toJSONSchema(schema as z.ZodType, {
    io: "input",
    unrepresentable: "any",
    // Early versions of zod 4 keep descriptions in a registry that our copy cannot see.
    override({ zodSchema, jsonSchema }) {
      jsonSchema.description ??= (zodSchema as { description?: string }).description;
    },
  });
  const task = (): string =>
    `${subject}\n\nAnswer with one JSON value and nothing else. It must fit this JSON Schema:\n${JSON.stringify(shape)}`;
  const read = async (run: RunView): Promise<T> => {
    try {
      return await schema.parseAsync(jsonIn(answerOf(run)));
    } catch (error) {
      if (!(error instanceof Unclear || error instanceof z.core.$ZodError)) throw error;
      const why = error instanceof Unclear ? error.message : oneLine(z.prettifyError(error), 500);
      throw new CallError(`The answer of run ${run.id} does not fit the schema: ${why}`, run);
    }
  };
  const call: Turn<T> = { method: "extract", subject, identity: shape, task, read };
  return callTurn(agent, call, checkOptions(options, ["attach"]));
}
