// The routes that answer with server-sent events. They are operations too, so they are checked and described alike.
import type { SSEMessage } from "hono/streaming";
import { z } from "zod";
import { defineOperation, type Operation } from "../operations/index.js";
import { changesTo } from "./changes.js";
import type { EventSource } from "./streams.js";

export const RESUME_HEADER = "Last-Event-ID";
/** The field that the header fills. */
export const RESUME_FIELD = "after";

const runEvents = defineOperation({
  name: "stream_events",
  description:
    "A run's journal, and then each new event, with its `seq` as the id. It stays open after a halt, since the run may be resumed.",
  route: "GET /runs/{id}/events",
  input: z.strictObject({
    id: z.string().min(1),
    [RESUME_FIELD]: z.int().min(0).default(0).describe(`The last seq already seen. ${RESUME_HEADER} overrides it.`),
    tree: z.boolean().default(false).describe("Also the events of the runs under it."),
  }),
  output: z.looseObject({ type: z.string(), run: z.string(), seq: z.int() }),
  right: "read",
  async run({ id: name, after, tree }, { scope }): Promise<EventSource> {
    const [{ id }, { journal, runs, changes }] = [await scope.run(name), await scope.session.store()];
    async function* messages(signal: AbortSignal): AsyncGenerator<SSEMessage> {
      let seen = after;
      for await (const _ of changes.watch({ signal })) {
        for await (const event of journal[tree ? "readTree" : "read"](id, seen)) {
          yield { id: String(event.seq), data: JSON.stringify(event) };
          seen = event.seq;
        }
        if (!(await runs.find(id))) return;
      }
    }
    // A comment, so that every event that a client sees is one of the journal's.
    return { messages, keepAlive: ": keep-alive\n\n" };
  },
});

const changes = defineOperation({
  name: "stream_changes",
  description:
    "Says when to read again, with no content: `store` at once and at each change, `run` when that run's live output grows, and `keep-alive`.",
  route: "GET /changes",
  input: z.strictObject({ run: z.string().optional() }),
  output: z.object({}),
  right: "person",
  async run({ run }, { scope }): Promise<EventSource> {
    const store = await scope.session.store();
    async function* messages(signal: AbortSignal): AsyncGenerator<SSEMessage> {
      for await (const change of changesTo(store, run || undefined, signal)) yield { event: change, data: "{}" };
    }
    // An event, because a page cannot see a comment, and must notice a connection that has gone silent.
    return { messages, keepAlive: "event: keep-alive\ndata: {}\n\n" };
  },
});

export const STREAM_OPERATIONS: ReadonlyArray<Operation<z.ZodObject, EventSource>> = [runEvents, changes];
