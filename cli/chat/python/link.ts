import { messageOf } from "#engine";
import { OutlastError, UsageError } from "../../../lib/client/index.js";
import { AGENT, type Chat } from "../chat.js";
import { PythonPrompt } from "./prompt.js";

const ENDED = "The kernel has ended. Type /python or /agent";
const prompts = new WeakMap<Chat, PythonPrompt>();

/** The prompt on the chat's kernel, whichever mode the editor is in. */
export function requirePrompt(chat: Chat): PythonPrompt {
  const prompt = prompts.get(chat);
  if (!prompt) throw new OutlastError("There is no kernel here yet. /python starts one, and /join NAME joins one.");
  return prompt;
}

/** The chat's kernel, or else a new one in its working folder. */
export async function ensureKernel(chat: Chat): Promise<PythonPrompt> {
  const { kernels } = chat.outlast;
  const prompt = prompts.get(chat);
  if (prompt) return prompt;
  const { name } = await kernels.start(chat.conversation.spec?.roots[0], {
    passEnv: chat.conversation.options.passEnv,
  });
  return join(chat, name).catch(async (error: unknown) => {
    await kernels.stop(name);
    throw error;
  });
}

/** Gives the kernel to the prompt and to the turns to come. The one that they had is left running. */
export async function join(chat: Chat, name: string): Promise<PythonPrompt> {
  const { conversation } = chat;
  const old = prompts.get(chat);
  if (old?.kernel.info.name === name) return old;
  const kernel = await chat.outlast.kernels.connect(name);
  await conversation.configure({ kernel: name }).catch((error: unknown) => {
    // Python is usable without a model.
    if (conversation.problem && !(error instanceof UsageError)) return;
    kernel.close();
    throw error;
  });
  const prompt = new PythonPrompt(kernel);
  conversation.options = { ...conversation.options, kernel: name };
  prompts.set(chat, prompt);
  old?.kernel.close();

  kernel.closed.addEventListener("abort", () => {
    if (prompts.get(chat) !== prompt) return;
    prompts.delete(chat);
    conversation.options = { ...conversation.options, kernel: undefined };
    const refuse = (): Promise<void> => Promise.reject(new OutlastError(`${ENDED}.`));
    // Not back to the agent, or the next line of Python would go to a model.
    if (chat.mode === prompt) chat.mode = { ...AGENT, prompt: prompt.prompt, placeholder: () => ENDED, submit: refuse };
    chat.print(`${messageOf(kernel.closed.reason)} /python starts another.`, "yellow");
  });
  const { version, python } = kernel.info;
  const later = conversation.open ? " The agent gets it from its next turn." : "";
  chat.print(`Kernel ${name}: Python ${version}, ${python}.${later}`);
  return prompt;
}
