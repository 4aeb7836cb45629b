import { callsOf, type RunView, summaryIn, Transcript, textOf } from "#engine";
import type { Session } from "../session.js";
import type { LibraryAgent } from "./agent.js";
import { type Head, turnAt } from "./memory.js";
import { type CallOptions, checkOptions } from "./options.js";
import { callTurn } from "./turns.js";

export interface ContextMessage {
  /** `system` is a summary of earlier messages. */
  role: "user" | "assistant" | "system";
  content: string;
}

/** The context's requests and answers, without the tool calls that the model also sees. */
export async function contextAt(session: Session, head: Head): Promise<ContextMessage[]> {
  const last = await turnAt(session, head);
  if (!last) return [];
  const transcript = new Transcript();
  for await (const event of (await session.store()).journal.history({ run: last.id })) transcript.apply(event);
  return [...transcript.messages, ...transcript.inbox].flatMap((message): ContextMessage[] => {
    if (message.role === "results" || (message.role === "user" && message.instructed)) return [];
    if (message.role === "assistant")
      return callsOf(message.parts).length > 0 ? [] : [{ role: "assistant", content: textOf(message.parts) }];
    return [
      message.summary
        ? { role: "system", content: summaryIn(message.text) }
        : { role: "user", content: message.typed ?? message.text },
    ];
  });
}

/** Runs a turn that only compacts. Only `contextCompact` continues the context from that turn. */
export async function summarizeContext(
  agent: LibraryAgent,
  method: "contextSummarize" | "contextCompact",
  options: CallOptions,
): Promise<string> {
  const read = async ({ id }: RunView): Promise<string> =>
    (await contextAt(agent.session, { turn: id }))[0]?.content ?? "";
  const context = method === "contextCompact" ? "extends" : "reads";
  const events = [{ type: "compact_requested", by: "user", whole: true } as const];
  return callTurn(agent, { method, subject: "the context", context, events, read }, checkOptions(options));
}

export function clearContext({ memory, session }: LibraryAgent): Promise<ContextMessage[]> {
  return memory.extend("", async (head) => ({ head: undefined, value: await contextAt(session, await head) }));
}
