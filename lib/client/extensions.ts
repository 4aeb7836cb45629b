import { OutlastError, redactor, UsageError } from "#engine";
import {
  type BrokenExtension,
  CALL_MS,
  callExtension,
  type Extension,
  type ExtensionContext,
  loadExtensions,
  reasonOf,
  reloadExtensions,
} from "../extensions/index.js";
import type { Session } from "./session.js";
import { realFolder } from "./spec.js";

export interface CommandOptions {
  roots?: readonly string[];
  model?: string;
  signal?: AbortSignal;
}

export function extensionContextOf(session: Session): ExtensionContext {
  const { settings, shell } = session.environment();
  return { home: session.home, settings, env: shell };
}

/** The extensions in the configuration folder. Listing them runs their `setup`. */
export class Extensions {
  constructor(private readonly session: Session) {}

  list(): Promise<{ loaded: Extension[]; broken: BrokenExtension[] }> {
    return loadExtensions(extensionContextOf(this.session));
  }

  /** Here and in the service, they and all that they import are loaded again at their next use. */
  reload(): void {
    reloadExtensions(this.session.home);
  }

  /** Runs an extension's slash command, and returns its text. */
  async command(
    name: string,
    argument = "",
    { roots: typed = ["."], model, signal }: CommandOptions = {},
  ): Promise<string> {
    const context = extensionContextOf(this.session);
    const owner = (await loadExtensions(context)).loaded.find(({ commands }) =>
      commands.some((known) => known.name === name),
    );
    if (!owner) throw new UsageError(`No extension has the command /${name}.`);
    const roots = typed.map((root) => realFolder(this.session.cwd, root));
    const caller = { roots, model, cwd: roots[0] ?? this.session.cwd };
    const redact = redactor(context.settings);
    return callExtension<string>(
      context,
      owner.name,
      { method: "command", caller, name, argument },
      { ms: CALL_MS, signal },
    ).then(redact, (error: unknown) => Promise.reject(new OutlastError(redact(`/${name} failed. ${reasonOf(error)}`))));
  }
}
