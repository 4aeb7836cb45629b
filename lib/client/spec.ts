import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Config, Limits, ModelName, RunChanges, RunOptions, SandboxMode, TurnSpec, Variables } from "#engine";
import {
  ABSENT_JOBS,
  changesSchema,
  defaultModel,
  endpointOf,
  expandHome,
  given,
  harnessOf,
  harnessWithOwnTools,
  JOBS,
  KEY_VARIABLES,
  limitsOf,
  needsAwsKey,
  noSuchJob,
  OutlastError,
  PROVIDERS,
  parseHarnessModel,
  parseModel,
  parseOptions,
  recordingOf,
  runOptionsSchema,
  runsUnreadCommands,
  SANDBOX_MODES,
  sandboxRefusal,
  settingsIn,
  UsageError,
  webAccess,
} from "#engine";
import { mayDelegateWrites } from "../kinds/turn/delegation.js";
import { keyAdvice, whyUnused } from "../system/env-files.js";
import { AWS_PEERS, requirePeers } from "../system/peers.js";
import { modelFacts } from "../system/prices.js";
import { missingSupport } from "../system/sandbox-support.js";
import { loadConfig } from "../system/settings.js";
import { checkFaults, faultsFrom } from "./faults.js";
import { backendsFor, checkHarness, modelOn, withDefaultApproval } from "./harnesses.js";
import { requireKernel } from "./kernels.js";
import { fetchModels } from "./local-model.js";
import { announceLogin, loginProblem, throughCodex } from "./logins.js";
import { checkModelSettings, hasModelSettings, modelSettingsOf } from "./model-settings.js";
import { notReplayable, type Replayer, replaySpec } from "./replay.js";
import { resolveWork } from "./resolve.js";
import type { Session } from "./session.js";

/**
 * The spec of a new turn, with its models checked. A conversation keeps its model and settings unless others are named.
 * Only a caller that gives `command` can be given a replay.
 */
export async function turnSpec(
  session: Session,
  options: RunOptions,
  earlier?: TurnSpec,
  command?: Replayer,
): Promise<TurnSpec> {
  const { settings, shell } = session.environment();
  const isSameLoop = !options.harness || options.harness === (earlier && harnessOf(earlier));
  const model =
    options.model || (!options.harness && settings.OUTLAST_MODEL) || (isSameLoop ? earlier?.model : undefined);
  let asked = specOf(session, settings, { ...options, model });
  const named = recordingOf(asked.model);
  const isReplay = named !== undefined && command !== undefined && !earlier;
  if (isReplay)
    asked = await replaySpec(session, asked, { recording: await resolveWork(session, named), command, options });
  asked.backends = backendsFor(session, [asked.model]);
  const spec = await withDefaultApproval({ home: session.home, settings, env: shell }, asked, options.approve);
  if (spec.model === earlier?.model) spec.context ??= earlier.context;
  if (earlier)
    Object.assign(spec, given(settingsIn(earlier)), modelSettingsOf(parseOptions(runOptionsSchema, options)));
  await checkModel(session, settings, spec, { isReplay });
  const chosen = parseOptions(runOptionsSchema, options);
  spec.faults = faultsFrom(chosen);
  await checkFaults(session, spec, chosen.mcpServers);
  spec.ignored_settings = checkModelSettings(session, spec, options);
  if (harnessWithOwnTools(spec) && (options.host || Object.keys(options.mcpServers ?? {}).length > 0))
    throw new UsageError(`${harnessOf(spec)} has its own tools, so it cannot use an editor's or those of mcpServers.`);
  if (spec.approve !== asked.approve)
    session.notice(`${harnessOf(spec)} cannot ask for approval, so it will only read. --approve auto lets it do more.`);
  announceLogin(session, spec.model);
  return spec;
}

/** The fields of `spec` that the options, or this client's `OUTLAST_MODEL_<JOB>`, make different. */
export async function changesTo(
  session: Session,
  spec: TurnSpec,
  options: RunChanges,
): Promise<Partial<TurnSpec> & { limits: Limits }> {
  const { settings } = session.environment();
  const chosen = parseOptions(changesSchema, options);
  const named = (name: string | undefined): string | undefined => name && chosenModel(session, settings, name).name;
  const isReplay = recordingOf(spec.model) !== undefined && (named(chosen.model) ?? spec.model) === spec.model;
  const wanted: Partial<TurnSpec> = given({
    model: named(chosen.model),
    fallback_model: named(chosen.fallbackModel),
    models: isReplay ? undefined : jobModels(session, settings),
    context: chosen.context,
    compaction: chosen.compaction,
    approve: chosen.approve,
    subagent_writes: chosen.subagentWrites,
    pass_env: chosen.passEnv,
    ...modelSettingsOf(chosen),
  });
  // A new model does not inherit the old one's window, so the same number given again counts as a change.
  const kept = wanted.model && wanted.model !== spec.model ? { ...spec, context: undefined } : spec;
  const differing = Object.entries(wanted).filter(
    ([name, value]) => !isDeepStrictEqual(value, kept[name as keyof TurnSpec]),
  );
  const changes = { ...Object.fromEntries(differing), limits: { ...spec.limits, ...limitsOf(chosen) } };
  await checkModel(session, settings, { ...spec, ...changes }, { isReplay });
  await fetchModels(session, { ...spec, ...changes });
  if (wanted.model) announceLogin(session, wanted.model);
  if (wanted.approve !== undefined && wanted.approve !== spec.approve)
    await checkSandbox(session, { ...spec, ...changes });
  if (!wanted.model && !wanted.fallback_model && !hasModelSettings(options)) return changes;
  const ignored_settings = checkModelSettings(session, { ...spec, ...changes }, options) ?? [];
  return isDeepStrictEqual(ignored_settings, spec.ignored_settings ?? []) ? changes : { ...changes, ignored_settings };
}

/** Options win over the environment, which wins over `config.toml`. */
export function specOf(session: Session, variables: Variables, options: RunOptions): TurnSpec {
  const { home, cwd } = session;
  const chosen = { ...given(loadConfig(home)), ...given(parseOptions(runOptionsSchema, options)) };
  const roots = [...new Set((chosen.roots ?? ["."]).map((root) => realFolder(cwd, root)))];
  const sandbox = sandboxMode(session, variables, options);
  const preferred = session.preferred(variables);
  // Before the model, without which the chat still opens.
  const vault = vaultAccess(chosen, options);
  return {
    model: chosenModel(session, variables, options.harness ? modelOn(options.harness, options.model) : options.model)
      .name,
    cwd,
    roots,
    read_outside: chosen.readOutside ?? false,
    read_only: chosen.readOnly,
    fixed_roots: chosen.fixedRoots,
    approve: chosen.approve ?? "ask",
    allow: chosen.allow ?? [],
    sandbox,
    hosts: chosen.allowHost ?? [],
    pass_env: chosen.passEnv,
    ...webAccess(preferred, chosen.web),
    vault,
    kernel: chosen.kernel === undefined ? undefined : kernelFor(session, chosen.kernel, sandbox),
    images: preferred.OPENAI_API_KEY ? true : undefined,
    apis: chosen.spec,
    limits: limitsOf(chosen),
    ...modelSettingsOf(chosen),
    context: chosen.context,
    notify: chosen.notify,
    no_questions: chosen.questions === false || undefined,
    models: jobModels(session, variables),
    fallback_model: chosen.fallbackModel && chosenModel(session, variables, chosen.fallbackModel).name,
    compaction: chosen.compaction,
    subagent_writes: chosen.subagentWrites,
  };
}

export function sandboxMode({ home }: Session, variables: Variables, { sandbox }: RunOptions = {}): SandboxMode {
  const named = sandbox ?? variables.OUTLAST_SANDBOX ?? loadConfig(home).sandbox ?? "auto";
  const mode = SANDBOX_MODES.find((known) => known === named);
  if (!mode) throw new UsageError(`OUTLAST_SANDBOX must be one of ${SANDBOX_MODES.join(", ")}, and not ${named}.`);
  return mode;
}

function kernelFor(session: Session, name: string, sandbox: Config["sandbox"]): string {
  if (sandbox === "os" || sandbox === "docker")
    throw new UsageError(`A Python kernel is not confined, so it cannot be used with --sandbox ${sandbox}.`);
  return requireKernel(session, name).name;
}

/** A PII policy in `config.toml` applies only with the vault. A flag is never ignored, so it needs `--vault`. */
export function vaultAccess({ vault, pii = "off", piiNer }: Config, typed: RunOptions): TurnSpec["vault"] {
  if (!vault && (typed.piiNer || (typed.pii ?? "off") !== "off"))
    throw new UsageError(
      `${typed.piiNer ? "--pii-ner" : "--pii"} applies to what leaves the vault, so it needs --vault.`,
    );
  if (typed.piiNer && pii === "off") throw new UsageError("--pii-ner needs --pii redact or --pii refuse.");
  return vault ? { pii, names: piiNer } : undefined;
}

function jobModels(session: Session, variables: Variables): TurnSpec["models"] {
  for (const job of ABSENT_JOBS.keys()) {
    const variable = `OUTLAST_MODEL_${job.toUpperCase()}`;
    if (variables[variable]) throw new UsageError(`Unset ${variable}. ${noSuchJob(job)}`);
  }
  const pairs = JOBS.flatMap((job) => {
    const named = variables[`OUTLAST_MODEL_${job.toUpperCase()}`];
    if (!named) return [];
    const { name } = (job === "summary" ? exactModel : chosenModel)(session, variables, named);
    if (job === "summary" && parseHarnessModel(name))
      throw new UsageError(`OUTLAST_MODEL_SUMMARY is ${name}, which works only on whole turns. Name another model.`);
    return [[job, name]];
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

/** The model that a name stands for here. Where OpenAI's has no key, or nothing has one, a logged-in Codex stands in. */
export function chosenModel(session: Session, variables: Variables, named?: string): ModelName {
  const typed = named || variables.OUTLAST_MODEL || loadConfig(session.home).model;
  const hasKey = KEY_VARIABLES.some((name) => variables[name]);
  const onLogin = (typed || !hasKey) && throughCodex(session, variables, typed || "gpt");
  return onLogin || exactModel(session, variables, named);
}

/**
 * For fleets and experiments, where another loop would change what is measured. A script's path is made absolute,
 * because the worker is in another folder.
 */
export function exactModel(session: Session, variables: Variables, named?: string): ModelName {
  const { home, cwd } = session;
  const typed = named || variables.OUTLAST_MODEL || loadConfig(home).model;
  explainTrackedKeys(session, variables, typed);
  const model = parseModel(typed || defaultModel(session.preferred(variables)));
  return model.provider === "script" ? parseModel(`script/${resolve(cwd, model.id)}`) : model;
}

/** Explains why a key in a tracked `.env` is about to be reported as missing. */
function explainTrackedKeys(session: Session, variables: Variables, model: string | undefined): void {
  const needed = model ? [PROVIDERS[parseModel(model).provider].keyVariable ?? []].flat() : KEY_VARIABLES;
  if (needed.length === 0 || needed.some((name) => variables[name])) return;
  const found = session.environment().folder_keys;
  if (found?.tracked && found.names.some((name) => needed.includes(name)))
    session.noticeOnce(`${whyUnused(found)} ${keyAdvice(session.home)}`);
}

/**
 * Refuses now what would otherwise fail at the first step, or spend without a limit. With `isReplay`, the model has been
 * checked.
 */
export async function checkModel(
  session: Session,
  variables: Variables,
  spec: TurnSpec,
  { isReplay = false } = {},
): Promise<void> {
  const { model, fallback_model, models, limits } = spec;
  for (const each of [spec, ...onOtherHarnesses(spec)])
    await checkHarness({ home: session.home, settings: variables, env: {} }, each);
  for (const name of new Set([isReplay ? undefined : model, fallback_model, models?.summary, models?.subagent])) {
    if (name) await checkOne(session, variables, name, limits);
  }
}

/** What a harness would be given as the fallback or as a sub-agent. It must keep to the run's rights and caps there too. */
function onOtherHarnesses(spec: TurnSpec): TurnSpec[] {
  const rights = {
    ...spec,
    context: undefined,
    compaction: undefined,
    fallback_model: undefined,
    subagent_writes: undefined,
  };
  return [
    { ...rights, model: spec.fallback_model ?? "" },
    { ...rights, model: spec.models?.subagent ?? "", read_only: !mayDelegateWrites(spec) },
  ].filter(({ model }) => parseHarnessModel(model));
}

async function checkOne(session: Session, variables: Variables, model: string, limits: Limits): Promise<void> {
  const { home } = session;
  const endpoint = endpointOf(model, variables);
  const problem = loginProblem(model, variables);
  if (problem) throw new OutlastError(problem);
  if (endpoint.wire === "replay") throw notReplayable(model);
  if (needsAwsKey(endpoint)) requirePeers(AWS_PEERS, variables);
  if (endpoint.wire === "script") (await import("../system/scripts.js")).readScript(endpoint.id);
  if (limits.max_cost_usd && !(await modelFacts(home, endpoint)).price) {
    throw new UsageError(
      `--max-cost needs a price, and none is known for ${model}. Add ["${model}"] with input_per_mtok and output_per_mtok to ${home.config}/prices.toml.`,
    );
  }
}

/** Refuses now, while someone is there to read why, a run whose unattended commands could not be confined. */
export async function checkSandbox(session: Session, spec: TurnSpec, { hasGate = false } = {}): Promise<void> {
  if (spec.sandbox !== "auto" || spec.roots.length === 0) return;
  const isUnattended = hasGate || (runsUnreadCommands(spec) && !harnessWithOwnTools(spec));
  const obstacle = isUnattended && (await missingSupport(session.environment().shell, spec.roots));
  if (obstacle) throw new OutlastError(sandboxRefusal(obstacle));
}

export function realFolder(cwd: string, typed: string, flag = "--root"): string {
  // A shell expands only the tilde that starts a word, not one after a comma.
  const path = resolve(cwd, expandHome(typed, homedir()));
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) throw new UsageError(`The root ${path} does not exist. Create it, or correct ${flag}.`);
  if (!found.isDirectory())
    throw new UsageError(`The root ${path} is not a folder. Give ${flag} the folder that holds it.`);
  return realpathSync.native(path);
}
