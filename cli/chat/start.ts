import { existsSync } from "node:fs";
import { oneLine, type Variables } from "#engine";
import { Outlast, type RunOptions, UsageError } from "../../lib/client/index.js";
import { Theme } from "../tui/theme.js";
import { absolute } from "./attachments.js";
import { Chat } from "./chat.js";
import { ALLOW_COMMANDS } from "./commands/allow.js";
import type { SlashCommand } from "./commands/command.js";
import { EXTENSION_COMMANDS } from "./commands/extensions.js";
import { FILE_COMMANDS } from "./commands/files.js";
import { fleet } from "./commands/fleet.js";
import { guide, help } from "./commands/help.js";
import { HISTORY_COMMANDS } from "./commands/history.js";
import { PLAN_COMMANDS } from "./commands/plan.js";
import { PYTHON_COMMANDS } from "./commands/python.js";
import { RUN_COMMANDS } from "./commands/runs.js";
import { SCREEN_COMMANDS } from "./commands/screen.js";
import { SETTING_COMMANDS } from "./commands/settings.js";
import { farewell } from "./greetings.js";
import { ensureKernel, join } from "./python/link.js";
import { exposeAgent } from "./python/proxy.js";

/** In the order that `/` lists them. */
const COMMANDS: readonly SlashCommand[] = [
  help,
  guide,
  ...SETTING_COMMANDS,
  ...ALLOW_COMMANDS,
  ...PLAN_COMMANDS,
  ...HISTORY_COMMANDS,
  ...FILE_COMMANDS,
  fleet,
  ...PYTHON_COMMANDS,
  ...EXTENSION_COMMANDS,
  ...SCREEN_COMMANDS,
  ...RUN_COMMANDS,
];

interface ChatOptions {
  variables: Variables;
  options: RunOptions;
  theme?: string;
  plan?: boolean;
  python?: boolean;
  agentProxy?: boolean;
}

/** Returns when the user leaves. Bad options are refused before the screen is taken. */
export async function runChat({ variables, options, theme, plan, python, agentProxy }: ChatOptions): Promise<void> {
  const env = { ...variables };
  const outlast = new Outlast({
    env,
    onNotice: (text) => chat.notice(text),
    onProgress: (line, stop) => chat.showProgress(line, stop),
  });
  const chat: Chat = new Chat(outlast, env, await Theme.named(theme), [...COMMANDS], withKernel(outlast, options));
  await chat.run(async () => {
    if (plan) await chat.conversation.setPlanning(true);
    await openPython(chat, python, agentProxy);
  });
  process.stdout.write(`${farewell(chat, process.stdout.columns || 80).join("\n")}\n`);
}

/** In the chat, `--attach` names a live kernel or a file. */
function withKernel(outlast: Outlast, options: RunOptions): RunOptions {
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

async function openPython(chat: Chat, python?: boolean, agentProxy?: boolean): Promise<void> {
  const { kernel } = chat.conversation.options;
  if (!kernel && !python && !agentProxy) return;
  const prompt = await (kernel ? join(chat, kernel) : ensureKernel(chat));
  chat.mode = prompt;
  if (agentProxy) chat.attempt(() => exposeAgent(chat, prompt));
}
