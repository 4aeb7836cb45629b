import { type ChildProcess, fork } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { dirname, join } from "node:path";
import { AwakeTimer, formatDuration, type HarnessAction, messageOf, type Variables } from "#engine";
import { type Home, privateFolder } from "../system/home.js";
import { programPath } from "../system/installation.js";
import type { ExtensionOutcome, ExtensionRequest, FromExtension, Manifest, ToExtension } from "./protocol.js";

const LOAD_MS = 20_000;
const IDLE_MS = 60_000;
/** How long a call has to end once its signal has fired. */
const GRACE_MS = 1000;

export interface ExtensionCallOptions {
  ms: number;
  signal?: AbortSignal;
  onAction?(action: HarnessAction): Promise<unknown>;
}

/** One extension in a process of its own, where it can hang, exit or print without harm to Outlast. */
export class ExtensionProcess {
  readonly manifest: Promise<Manifest>;
  private readonly child: ChildProcess;
  private readonly waiting = new Map<number, (outcome: ExtensionOutcome) => void>();
  private readonly actionHandlers = new Map<number, ExtensionCallOptions["onAction"]>();
  private readonly idle = setTimeout(() => this.waiting.size === 0 && this.retire(), IDLE_MS).unref();
  private requests = 0;
  private retired = false;
  private loaded = false;
  private ending: string | undefined;

  /** After `forget`, it is given no more calls. */
  constructor(
    { name, path }: { name: string; path: string },
    home: Home,
    env: Variables,
    private readonly forget: () => void,
  ) {
    const storage = privateFolder(privateFolder(home.data), "extensions", name);
    const log = openSync(join(privateFolder(home.state), "extensions.log"), "a", 0o600);
    this.child = fork(programPath("extension"), [path, storage], {
      ...{ env, cwd: dirname(path), execArgv: ["--enable-source-maps"] },
      stdio: ["ignore", log, log, "ipc"],
    });
    closeSync(log);
    this.child.on("message", (message: FromExtension) => {
      if ("fatal" in message) this.end(`It threw an error that nothing caught: ${message.fatal}`);
      else if ("action" in message) void this.runAction(message);
      else this.waiting.get(message.id)?.(message);
    });
    this.child.on("error", (error) => this.end(error.message));
    this.child.on("close", (code, signal) => this.end(`Its process ended with ${signal ?? `status ${code}`}.`));
    // Only a call's timer keeps Outlast's own process alive.
    this.child.unref();
    this.child.channel?.unref();

    this.manifest = this.send<Manifest>({ method: "load" }, { ms: LOAD_MS });
    this.manifest.then(
      () => {
        this.loaded = true;
      },
      () => this.child.kill("SIGKILL"),
    );
  }

  async call<T>(request: ExtensionRequest, options: ExtensionCallOptions): Promise<T> {
    await this.manifest;
    options.signal?.throwIfAborted();
    return this.send(request, options);
  }

  private async send<T>(request: ExtensionRequest, { ms, signal, onAction }: ExtensionCallOptions): Promise<T> {
    if (this.ending) throw new Error(this.ending);
    const id = ++this.requests;
    const timers: AwakeTimer[] = [];
    const cancel = (error: string): void => {
      this.post({ id, cancel: true });
      const giveUp = (): void => {
        this.waiting.get(id)?.({ error });
        if (this.loaded) this.retire();
      };
      timers.push(new AwakeTimer(GRACE_MS, giveUp));
    };
    const stop = (): void => cancel("It was stopped, and what it did is unknown.");
    timers.push(
      new AwakeTimer(ms, () => cancel(`It gave no answer in ${formatDuration(ms)}, and what it did is unknown.`)),
    );
    signal?.addEventListener("abort", stop);

    const { value, error } = await new Promise<ExtensionOutcome>((settle) => {
      this.waiting.set(id, settle);
      this.actionHandlers.set(id, onAction);
      this.post({ id, request });
    });
    for (const timer of timers) timer.clear();
    signal?.removeEventListener("abort", stop);
    this.waiting.delete(id);
    this.actionHandlers.delete(id);
    this.idle.refresh();
    if (this.retired) this.retire();
    if (error !== undefined) throw new Error(error);
    return value as T;
  }

  private async runAction({ id, nth, action }: Extract<FromExtension, { action: HarnessAction }>): Promise<void> {
    const outcome = await this.actionHandlers
      .get(id)?.(action)
      .then(
        (value) => ({ value }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
    this.post({ id, done: nth, outcome: outcome ?? { error: "The turn is over." } });
  }

  /** A message is lost only with the process, whose end settles every call. */
  private post(message: ToExtension): void {
    this.child.send(message, () => undefined);
  }

  /** Calls in progress may finish first. */
  private retire(): void {
    this.retired = true;
    this.forget();
    if (this.waiting.size === 0) this.child.kill("SIGKILL");
  }

  /** One that never loaded is remembered until it is idle, so that each step does not wait for it to fail again. */
  private end(why: string): void {
    this.ending ??= why;
    for (const settle of this.waiting.values()) settle({ error: this.ending });
    if (this.loaded) this.retire();
  }
}
