import type { RunView } from "../../../lib/client/index.js";
import { hasEnded } from "../../../lib/engine/run.js";
import type { Chat } from "../chat.js";
import type { PythonPrompt } from "./prompt.js";

const POLL_MS = 250;

/** Binds `agent` in the user's namespace, and keeps it current. Nothing flows back, so Python can give it no order. */
export async function exposeAgent(chat: Chat, prompt: PythonPrompt): Promise<void> {
  const { kernel } = prompt;
  const { conversation } = chat;
  await kernel.overlay("expose", {});
  if (prompt.onCell) return;

  const since = Date.now();
  const told = new Set<string>();
  const fields = (turn: RunView | undefined): object => ({
    run: turn?.id,
    status: turn?.status,
    answer: turn?.answer,
    model: turn?.model ?? conversation.spec?.model,
    usage: turn?.usage,
  });
  const news = (): RunView[] =>
    conversation.turns.filter(
      (turn) => hasEnded(turn) && !told.has(turn.id) && new Date(turn.updated_at).getTime() >= since,
    );
  const tell = (): void => {
    const ended = news();
    for (const { id } of ended) told.add(id);
    const state = { ...fields(conversation.latest), usage: conversation.usage };
    const onOutput = ({ text }: { text: string }): void => void (text.trim() && chat.print(text.trimEnd()));
    // A callback's own error is printed, and the kernel's end is told elsewhere.
    kernel.overlay("tell", { state, ended: ended.map(fields) }, { onOutput }).catch(() => {});
  };
  prompt.onCell = tell;
  const timer = setInterval(() => news().length > 0 && tell(), POLL_MS);
  kernel.closed.addEventListener("abort", () => clearInterval(timer));
}
