import { type KeyId, matchesKey } from "@earendil-works/pi-tui";
import type { ApprovalMode } from "#engine";
import type { Chat } from "./chat.js";
import { pasteImage } from "./clipboard.js";
import { shownPlan } from "./footer.js";

const AGAIN_TO_LEAVE = "Press ctrl+c again to leave";
const STRICTER: Record<ApprovalMode, ApprovalMode> = { none: "auto", auto: "ask", ask: "off", off: "off" };

/** Returns false to pass the key on to the editor. `hint` is what the key before it left on the status line. */
type Action = (chat: Chat, hint: string | undefined) => unknown;

const KEYS: Partial<Record<KeyId, Action>> = {
  "ctrl+c": interrupt,
  "ctrl+d"(chat) {
    if (!chat.composer.isEmpty) return false;
    chat.shell.interrupt();
    chat.afterEntered(() => chat.leave());
    return true;
  },
  "ctrl+z": ({ screen }) => screen.suspend(),
  "ctrl+p": ({ composer }) => composer.recall(-1),
  "ctrl+n": ({ composer }) => composer.recall(1),
  "ctrl+r": ({ transcript }) => void transcript.step(-1),
  up: ({ composer, transcript }) => composer.isEmpty && void transcript.step(-1),
  down: ({ composer, transcript }) => composer.isEmpty && transcript.scroll(1),
  pageUp: ({ transcript }) => transcript.page(-1),
  pageDown: ({ transcript }) => transcript.page(1),
  // It backs out of one thing at a time, and stops work only when nothing else is left.
  escape(chat) {
    const { composer, transcript, approvals } = chat;
    if (composer.isCompleting) return false;
    if (approvals.wantsNote) approvals.wantsNote = false;
    else if (!transcript.isAtEnd) transcript.toEnd();
    else stopWork(chat);
    return true;
  },
  "shift+tab"(chat) {
    chat.inOrder(() => chat.conversation.setPlanning(!chat.conversation.isPlanning));
  },
  "ctrl+l": ({ screen }) => screen.tui.requestRender(true),
  "ctrl+y": ({ approvals }) => approvals.withNote(),
  "ctrl+v": (chat) => chat.attempt(async () => chat.attachments.add(await pasteImage())),
  "ctrl+t"(chat) {
    if (chat.conversation.latest?.plan) chat.showsPlan = !shownPlan(chat);
    else chat.hint = "There is no plan yet";
  },
  "ctrl+g"(chat) {
    const { conversation } = chat;
    chat.attempt(() => conversation.configure({ approve: STRICTER[conversation.spec?.approve ?? "ask"] }));
  },
  "ctrl+o"(chat) {
    const entries = turnCalls(chat);
    const open = entries.some((index) => !chat.blocks.at(index)?.open);
    for (const index of entries) chat.blocks.setOpen(index, open);
  },
  ...Object.fromEntries(
    Array.from({ length: 9 }, (_, place): [string, Action] => [
      `alt+${place + 1}`,
      (chat) => {
        const index = turnCalls(chat)[place];
        if (index !== undefined) chat.transcript.toggle(index);
      },
    ]),
  ),
};

/** Whether the key was one of the chat's own. */
export function pressKey(chat: Chat, data: string, hint: string | undefined): boolean {
  const [, action] = Object.entries(KEYS).find(([key]) => matchesKey(data, key as KeyId)) ?? [];
  return action !== undefined && action(chat, hint) !== false;
}

/** False if nothing is at work. */
function stopWork(chat: Chat): boolean {
  if (chat.progress.stop() || chat.shell.interrupt() || chat.mode.interrupt?.(chat)) return true;
  const run = chat.working.find(({ id }) => id !== chat.stopping);
  if (run) chat.attempt(() => stop(chat, run.id));
  else if (chat.entered.length > 0 && !chat.stopping) {
    // The turn has no id yet.
    chat.stopping = chat.entered[0];
    chat.afterEntered(() => stop(chat, chat.working[0]?.id));
  } else return false;
  return true;
}

function interrupt(chat: Chat, hint: string | undefined): void {
  if (stopWork(chat)) return;
  if (!chat.composer.isEmpty) {
    chat.composer.remember(chat.composer.text);
    chat.composer.set("");
    chat.approvals.onTyped();
  } else if (hint === AGAIN_TO_LEAVE) chat.leave();
  else chat.hint = AGAIN_TO_LEAVE;
}

async function stop(chat: Chat, id: string | undefined): Promise<void> {
  chat.stopping = id;
  try {
    if (id) await chat.outlast.runs.stop(id);
  } finally {
    chat.stopping = undefined;
  }
}

/** Where the calls are of the turn that is being browsed, or else of the last turn that made any. */
function turnCalls({ blocks, transcript }: Chat): number[] {
  const all = blocks.all();
  const run = all[transcript.selected ?? -1]?.run ?? all.findLast(({ kind }) => kind === "call")?.run;
  return all.flatMap((block, index) => (block.kind === "call" && block.run === run ? index : []));
}
