import { Outlast, type RunOptions } from "../../lib/client/index.js";
import type { Variables } from "../../lib/engine/models.js";
import { Theme } from "../tui/theme.js";
import { Chat } from "./chat.js";
import { COMMANDS } from "./commands/index.js";
import { farewell } from "./greetings.js";
import { openPython, type PythonFlags, withKernel } from "./python/opening.js";

export interface ChatOptions extends PythonFlags {
  variables: Variables;
  options: RunOptions;
  theme?: string;
}

/** Returns when the user leaves. Bad options are refused before the screen is taken. */
export async function runChat({ variables, options, theme, ...python }: ChatOptions): Promise<void> {
  const env = { ...variables };
  const outlast = new Outlast({ env, onNotice: (text) => chat.notice(text) });
  const chat: Chat = new Chat(outlast, env, await Theme.named(theme), [...COMMANDS], withKernel(outlast, options));
  await chat.run(() => openPython(chat, python));
  process.stdout.write(`${farewell(chat, process.stdout.columns || 80).join("\n")}\n`);
}
