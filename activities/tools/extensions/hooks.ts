import type { Fields, Ruling, Run, RunEvent } from "#engine";
import { EFFECTS, hasEnded, isRoot, redactor, rootOf, ToolError } from "#engine";
import {
  type BrokenExtension,
  brokenLine,
  callExtension,
  type Extension,
  type ExtensionContext,
  extensionFiles,
  loadExtensions,
  reasonOf,
} from "../../../lib/extensions/index.js";
import type { Caller, HookName } from "../../../lib/extensions/protocol.js";
import type { Store } from "../../../lib/store/store.js";
import { readEnvironment } from "../../../lib/system/handover.js";
import type { Attempt } from "../../runtime/attempt.js";
import { usualRuling } from "../shell/always-allowed.js";
import type { Tool, ToolContext, ToolResult } from "../tool.js";

const HOOK_TIMEOUT = { ms: 30_000 };

type HookContext = ExtensionContext & Pick<ToolContext, "store" | "run" | "notice">;
type HookOwners = RunEvent<"extended">["extensions"];

export function hookContextOf({
  store,
  run,
  environment,
}: Pick<Attempt, "store" | "run" | "environment">): HookContext {
  const notice = async (topic: string, text: string): Promise<void> => {
    // On the root, so that the user sees it once however many agents there are.
    await store.journal.append(rootOf(run.id), { type: "notice", topic, text });
  };
  return { store, run, notice, home: store.home, settings: environment.settings, env: environment.shell };
}

export function callerOf({ id, spec }: Run): Caller {
  const { model, roots, cwd, seat } = spec;
  return { run: id, member: seat?.agent, model, roots, cwd: roots[0] ?? cwd };
}

/** A broken guard keeps its position, so that an earlier policy does not decide instead. Calling it fails, which refuses the call. */
function hookOwnersOf({ loaded, broken }: { loaded: Extension[]; broken: BrokenExtension[] }): HookOwners {
  return [...loaded, ...broken.flatMap(({ guards, ...file }) => (guards ? { ...file, ...guards } : []))]
    .sort((a, b) => (a.path < b.path ? -1 : 1))
    .map(({ name, hooks, policy }) => ({ name, hooks, policy }));
}

/** The extensions that the run began with, except any removed since. */
async function hookOwners(context: HookContext): Promise<HookOwners> {
  const files = extensionFiles(context.home);
  if (files.length === 0) return [];
  const journaled = await context.store.journal.find(context.run.id, "extended");
  const all = journaled?.extensions ?? hookOwnersOf(await loadExtensions(context));
  return all.filter(({ name }) => files.some((file) => file.name === name));
}

async function listeners(context: HookContext, hook: HookName): Promise<string[]> {
  return (await hookOwners(context)).filter(({ hooks }) => hooks.includes(hook)).map(({ name }) => name);
}

function callHook(context: HookContext, extension: string, name: HookName, args: unknown[]): Promise<string[]> {
  return callExtension(context, extension, { method: "hook", caller: callerOf(context.run), name, args }, HOOK_TIMEOUT);
}

/** Returns the strings that the hooks returned. A failed hook causes a notice. `args` receives the latest string. */
export async function runHooks(
  context: HookContext,
  hook: HookName,
  args: (latest?: string) => unknown[],
): Promise<string[]> {
  const said: string[] = [];
  for (const name of await listeners(context, hook)) {
    const redact = redactor(context.settings, context.run.spec.pass_env);
    try {
      said.push(...(await callHook(context, name, hook, args(said.at(-1)))).map(redact));
    } catch (error) {
      await context.notice(`${name} ${hook}`, redact(`The ${hook} hook of ${name} failed. ${reasonOf(error)}`));
    }
  }
  return said;
}

export async function beforeTool(context: HookContext, tool: string, args: Fields): Promise<void> {
  for (const name of await listeners(context, "before_tool")) {
    await callHook(context, name, "before_tool", [tool, args]).catch((error: unknown) => {
      throw new ToolError(`Refused by the extension ${name}: ${reasonOf(error)}`);
    });
  }
}

export async function afterTool(
  context: HookContext,
  { name, args }: { name: string; args: Fields },
  result: ToolResult,
): Promise<ToolResult> {
  const { text, error = false } = result;
  const said = await runHooks(context, "after_tool", (latest = text) => [name, latest, { args, error }]);
  return { ...result, text: said.at(-1) ?? text };
}

/** An extension's policy can override the run's ruling, except a refusal by `--approve off`. */
export async function rulingOn(context: ToolContext, tool: Tool, args: Fields): Promise<Ruling> {
  const { effect } = tool;
  const usual = await usualRuling(context, effect, tool.command?.(args), tool.cwd?.(args));
  if (usual === "refuse" || EFFECTS[effect].approval === "none") return usual;
  const name = (await hookOwners(context)).findLast(({ policy }) => policy)?.name;
  if (!name) return usual;

  const refusal = (why: string): ToolError => new ToolError(`Refused by the approval policy of ${name}${why}`);
  const call = { tool: tool.name, args, effect, usual };
  const ruling = await callExtension(
    context,
    name,
    { method: "policy", caller: callerOf(context.run), call },
    HOOK_TIMEOUT,
  ).then(
    (answer) => answer ?? usual,
    (error: unknown) => Promise.reject(refusal(`: ${reasonOf(error)}`)),
  );
  if (ruling === "allow" || ruling === "ask") return ruling;
  throw refusal(ruling === "refuse" ? "." : ', which must return "allow", "ask", "refuse" or nothing.');
}

/** Journals which extensions the run has, in one write with what their `before_turn` hooks add. */
export async function beforeTurn(attempt: Attempt): Promise<void> {
  const { store, transcripts, run, redact } = attempt;
  if (extensionFiles(store.home).length === 0 || (await store.journal.find(run.id, "extended"))) return;
  const context = hookContextOf(attempt);
  const { loaded, broken } = await loadExtensions(context);
  for (const file of broken) await context.notice(file.path, redact(brokenLine(file)));

  const { task } = await transcripts.of(run.id);
  const said =
    task && isRoot(run.id) && run.steps === 0 ? await runHooks(context, "before_turn", () => [task.text]) : [];
  const messages = said
    .filter((text) => text.trim())
    .map((text): RunEvent => ({ type: "message", from: "outlast", text }));
  await store.journal.inTree({ run: run.id }, async (writer) => {
    const event = { type: "extended", extensions: hookOwnersOf({ loaded, broken }) } as const;
    const written = await writer.append(await writer.runs.get(run.id), event);
    if (written.added.length > 0) await writer.append(written.run, ...messages);
  });
}

/** At most once for each time that a turn ends. */
export async function afterTurn(store: Store, run: Run): Promise<void> {
  if (!isRoot(run.id) || !hasEnded(run) || extensionFiles(store.home).length === 0) return;
  const environment = readEnvironment(store.home, run.id);
  if (!environment) return;
  const { added } = await store.journal.append(run.id, { type: "hooked", key: `after_turn ${run.status_changes}` });
  if (added.length > 0)
    await runHooks(hookContextOf({ store, run, environment }), "after_turn", () => [run.answer ?? "", run.status]);
}
