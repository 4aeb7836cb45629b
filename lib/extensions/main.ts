// An extension's process. It answers requests until its parent is gone.
import { register } from "node:module";
import { pathToFileURL } from "node:url";
import { type HarnessAction, messageOf } from "#engine";
import { programPath } from "../system/installation.js";
import type { ExtensionOutcome, ExtensionRequest, FromExtension, Manifest, ToExtension } from "./protocol.js";
import { Registrations } from "./registry.js";

const [path = "", storage = ""] = process.argv.slice(2);
const registered = new Registrations(path);
const inProgress = new Map<number, AbortController>();
const pendingActions = new Map<number, (outcome: ExtensionOutcome) => void>();
let actionsSent = 0;

const send = (message: FromExtension, then = (): void => {}): unknown => process.send?.(message, then);

async function load(): Promise<Manifest> {
  register(pathToFileURL(programPath("extensionLoader")));
  const module = await import(pathToFileURL(path).href);
  const setup: unknown = module.setup ?? module.default?.setup ?? module.default;
  if (typeof setup !== "function") throw new Error("It has no `export function setup(reg)`.");
  await setup(registered.reg);
  return registered.manifest;
}

async function ask(id: number, action: HarnessAction): Promise<unknown> {
  const nth = ++actionsSent;
  const { value, error } = await new Promise<ExtensionOutcome>((settle) => {
    pendingActions.set(nth, settle);
    send({ id, nth, action });
  });
  pendingActions.delete(nth);
  if (error !== undefined) throw new Error(error);
  return value;
}

async function answer(id: number, request: ExtensionRequest): Promise<void> {
  const over = new AbortController();
  inProgress.set(id, over);
  try {
    const agent = request.method !== "load" && { ...request.caller, storage, signal: over.signal };
    send({ id, value: await (agent ? registered.answer(request, agent, (action) => ask(id, action)) : load()) });
  } catch (error) {
    if (request.method === "load") console.error(path, error);
    send({ id, error: messageOf(error) });
  } finally {
    inProgress.delete(id);
  }
}

process.on("message", (message: ToExtension) => {
  if ("request" in message) void answer(message.id, message.request);
  else if ("done" in message) pendingActions.get(message.done)?.(message.outcome);
  else inProgress.get(message.id)?.abort();
});
process.on("disconnect", () => process.exit());
process.on("uncaughtException", (error) => {
  console.error(path, error);
  send({ fatal: messageOf(error) }, () => process.exit(1));
});
