import { hasEnded } from "#engine";
import type { RunView } from "../../../lib/client/index.js";
import type { Chat } from "../chat.js";
import type { PythonPrompt } from "./prompt.js";

const POLL_MS = 250;

/** Binds `agent` in the user's namespace, and keeps it current. It is one-way, so Python cannot control the agent. */
export async function exposeAgent(chat: Chat, prompt: PythonPrompt): Promise<void> {
  const { kernel } = prompt;
  const { conversation } = chat;
  await kernel.overlay("expose", {});
  if (prompt.onCell) return;

  const since = Date.now();
  const reported = new Set<string>();
  const fields = (turn: RunView | undefined): object => ({
    run: turn?.id,
    status: turn?.status,
    answer: turn?.answer,
    model: turn?.model ?? conversation.spec?.model,
    usage: turn?.usage,
  });
  const newlyEnded = (): RunView[] =>
    conversation.turns.filter(
      (turn) => hasEnded(turn) && !reported.has(turn.id) && new Date(turn.updated_at).getTime() >= since,
    );
  const report = (): void => {
    const ended = newlyEnded();
    for (const { id } of ended) reported.add(id);
    const state = { ...fields(conversation.latest), usage: conversation.usage };
    const onOutput = ({ text }: { text: string }): void => void (text.trim() && chat.print(text.trimEnd()));
    // A callback's own error is printed, and the kernel's end is reported elsewhere.
    kernel.overlay("tell", { state, ended: ended.map(fields) }, { onOutput }).catch(() => {});
  };
  prompt.onCell = report;
  const timer = setInterval(() => newlyEnded().length > 0 && report(), POLL_MS);
  kernel.closed.addEventListener("abort", () => clearInterval(timer));
}
