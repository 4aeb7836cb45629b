import { existsSync } from "node:fs";
import { type Outlast, type RunOptions, UsageError } from "../../../lib/client/index.js";
import { oneLine } from "../../../lib/engine/text.js";
import { absolute } from "../attachments.js";
import type { Chat } from "../chat.js";
import { ensureKernel, join } from "./link.js";
import { exposeAgent } from "./proxy.js";

export interface PythonFlags {
  python?: boolean;
  agentProxy?: boolean;
}

/** In the chat, `--attach` names a live kernel or a file. */
export function withKernel(outlast: Outlast, options: RunOptions): RunOptions {
  if (!options.attach) return options;
  const live = outlast.kernels.list().map(({ name }) => name);
  for (const typed of options.attach) {
    const [isKernel, isFile] = [live.includes(typed), existsSync(absolute(typed))];
    if (isKernel && isFile)
      throw new UsageError(`${typed} is both a kernel and a file. Use --kernel ${typed} or --attach ./${typed}.`);
    if (!isKernel && !isFile)
      throw new UsageError(
        `--attach: there is no file or live kernel ${oneLine(typed, 200)}. --kernels lists the kernels.`,
      );
  }
  const [kernel, other] = new Set(
    [options.kernel ?? [], options.attach.filter((typed) => live.includes(typed))].flat(),
  );
  if (other) throw new UsageError(`A chat joins one kernel, not both ${kernel} and ${other}.`);
  return { ...options, kernel, attach: options.attach.filter((typed) => typed !== kernel) };
}

export async function openPython(chat: Chat, { python, agentProxy }: PythonFlags): Promise<void> {
  const { kernel } = chat.conversation.options;
  if (!kernel && !python && !agentProxy) return;
  const prompt = await (kernel ? join(chat, kernel) : ensureKernel(chat));
  chat.mode = prompt;
  if (agentProxy) chat.attempt(() => exposeAgent(chat, prompt));
}
