// `outlast doctor --live`: a run's first two requests, to each provider that the user has set up.
import type { Journaled, ProviderName, Reply, RunEvent, Variables } from "#engine";
import {
  endpointOf,
  formatCost,
  formatDuration,
  KEY_VARIABLES,
  messageOf,
  newRun,
  oneLine,
  PROVIDERS,
  ProviderError,
  parseModel,
  providerOf,
  redactor,
  Transcript,
  textOf,
} from "#engine";
import { callModel } from "../activities/providers/index.js";
import { servedModels } from "../activities/providers/local.js";
import { plainBriefing } from "../activities/turn/briefing.js";
import { prepareLocalModel } from "../lib/client/local-model.js";
import type { Session } from "../lib/client/session.js";
import { chosenModel, specOf } from "../lib/client/spec.js";
import { TURN } from "../lib/kinds/turn/kind.js";
import { modelFacts } from "../lib/system/prices.js";
import { loadConfig } from "../lib/system/settings.js";
import type { CheckOutcome, DoctorResult } from "./checks.js";

const TASK = 'This tests the connection. Call the ls tool once, with the path ".". Then reply with the one word OK.';
/** No call is run, so nothing of the user's is sent. */
const RESULT = "README.md";
/** The run is never stored. */
const POSITION = { run: "doctor", seq: 0, at: 0 };
const WINDOW = 128_000;
const BEDROCK_MODEL = "bedrock/global.anthropic.claude-sonnet-5-6";

export interface LiveOptions {
  /** In place of those that the keys and settings give. */
  models?: readonly string[];
  timeoutMs: number;
}

export async function runLiveChecks(session: Session, { models, timeoutMs }: LiveOptions): Promise<DoctorResult[]> {
  const { settings } = session.environment();
  const names = models?.map((name) => chosenModel(session, settings, name).name) ?? (await modelsToTry(session));
  if (names.length > 0) return Promise.all([...new Set(names)].map((name) => check(session, name, timeoutMs)));
  const mend = `Set one of ${KEY_VARIABLES.join(", ")}, or OUTLAST_LOCAL_URL, in the environment or in ${session.home.config}/.env. Or try a model on this machine: --model llama-qwen-4b.`;
  return [{ name: "live", status: "problem", detail: "No provider has a key or an address, so none was tried.", mend }];
}

/** The configured models, and one for each other provider that has a key or an address. */
async function modelsToTry(session: Session): Promise<string[]> {
  const { settings } = session.environment();
  const { model, fallbackModel } = loadConfig(session.home);
  const configured = [settings.OUTLAST_MODEL || model, fallbackModel]
    .flatMap((name) => (name ? parseModel(name) : []))
    .filter(({ name }) => isServed(name));
  const variables = session.preferred(settings);
  const others = Object.entries(PROVIDERS).map(async ([name, { kind, keyVariable = "", urlVariable = "" }]) => {
    const provider = name as ProviderName;
    if (configured.some((chosen) => chosen.provider === provider)) return [];
    if (kind === "self-hosted") return variables[urlVariable]?.trim() ? firstServed(provider, variables) : [];
    return variables[keyVariable]?.trim() ? parseModel(PROVIDERS[provider].defaultModel ?? BEDROCK_MODEL).name : [];
  });
  return [...configured.map(({ name }) => name), ...(await Promise.all(others)).flat()];
}

function isServed(model: string): boolean {
  return ["hosted", "self-hosted", "on-device"].includes(providerOf(model).kind);
}

/** Where the server lists none, any name will do: it takes that, or the request shows what is wrong. */
async function firstServed(provider: ProviderName, variables: Variables): Promise<string> {
  const unnamed = `${provider}/default`;
  const list = async (): Promise<string[]> => servedModels({ endpoint: endpointOf(unnamed, variables), variables });
  const id = (await list().catch(() => [])).find((listed) => !/embed/i.test(listed));
  return id ? `${provider}/${id}` : unnamed;
}

async function check(session: Session, model: string, timeoutMs: number): Promise<DoctorResult> {
  const { settings } = session.environment();
  const { provider } = parseModel(model);
  const name = `live ${provider}`;
  // A download can take an hour, and is no part of the time that a model has to answer.
  if (provider === "llama") {
    const problem = await prepareLocalModel(session, parseModel(model)).catch((error) => problemOf(error, false));
    if (problem) return { name, ...problem, provider, model, cost_usd: 0 };
  }
  const signal = AbortSignal.timeout(timeoutMs);
  const costs: Array<number | null> = [];
  const began = Date.now();
  const outcome = await converse(session, model, signal, costs).catch((error: unknown): CheckOutcome => {
    if (!signal.aborted) return problemOf(error, costs.length > 0);
    const mend =
      provider === "llama"
        ? "Close other programs, name a smaller model, or give it a longer --timeout."
        : "Check the address and any proxy, or give a slow model a longer --timeout.";
    return { status: "problem", detail: `${model} did not finish within ${formatDuration(timeoutMs)}.`, mend };
  });
  const cost_usd = costs.reduce((sum, cost) => (sum === null || cost === null ? null : sum + cost), 0);
  const price = cost_usd === null ? "an unknown cost" : formatCost(cost_usd);
  const spent = outcome.status === "ok" ? `, in ${formatDuration(Date.now() - began)}, for ${price}` : "";
  const detail = redactor(settings)(outcome.detail) + spent;
  return { name, ...outcome, detail, provider, model, cost_usd };
}

/** The second request matters as much as the first: it is where a provider checks signatures and the calls' ids. */
async function converse(
  session: Session,
  model: string,
  signal: AbortSignal,
  costs: Array<number | null>,
): Promise<CheckOutcome> {
  if (!isServed(model))
    return { status: "problem", detail: `${model} has no provider to try.`, mend: "Name one from `outlast models`." };
  const { settings: variables } = session.environment();
  const endpoint = endpointOf(model, variables);
  const spec = specOf(session, variables, { model });
  const { price, window = WINDOW } = await modelFacts(session.home, endpoint);
  const briefing = plainBriefing(newRun({ type: "started", ...TURN, ...POSITION, title: "", spec }), window);
  const transcript = new Transcript();
  const record = (event: RunEvent): void =>
    transcript.apply({ ...event, ...POSITION, seq: transcript.seq + 1 } as Journaled);
  const ask = async (position: number): Promise<Reply> => {
    const { messages, inbox } = transcript;
    const request = { endpoint, variables, briefing, window, position, signal, settings: spec, onText: () => {} };
    const reply = await callModel({ ...request, home: session.home, messages: [...messages, ...inbox] });
    const { parts, stop, tokens } = reply;
    const usage = { ...tokens, cost_usd: reply.cost_usd ?? price?.cost(tokens) ?? null };
    costs.push(usage.cost_usd);
    record({ type: "reply", step: position + 1, model, parts, stop, usage, read: inbox.length });
    return reply;
  };

  record({ type: "message", from: "user", text: TASK });
  const first = await ask(0);
  const calls = [...transcript.openCalls];
  if (!calls.some(([, { problem }]) => !problem)) {
    const said = oneLine(redactor(variables)(textOf(first.parts)), 80);
    const what = calls.length > 0 ? "its tool call could not be read" : `made no tool call: "${said}"`;
    return { status: "problem", detail: `${model} answered, but ${what}.`, mend: adviceWithoutCall(model, first) };
  }
  for (const [call, { name }] of calls) record({ type: "result", call, tool: name, text: RESULT, error: false });
  const { parts } = await ask(1);
  if (parts.some((part) => part.type === "call") || textOf(parts).trim())
    return { status: "ok", detail: `${model} called a tool and read its result` };
  return { status: "problem", detail: `${model} said nothing after a tool's result.`, mend: "Choose another model." };
}

function adviceWithoutCall(model: string, { stop }: Reply): string {
  if (stop === "length") return "Its reply was cut off. Raise max_output_tokens in config.toml, or the server's limit.";
  return providerOf(model).kind === "self-hosted"
    ? "Serve a model whose chat template has tools. llama-server needs --jinja."
    : "Choose a model that takes tools.";
}

/** A provider's own words are in brackets, and Outlast's fix is the sentence after them. */
function problemOf(error: unknown, isSecond: boolean): CheckOutcome {
  const message = messageOf(error);
  const [, cause = message, fix] =
    /^(.*\)\.) ([A-Z].*)$/s.exec(message) ?? /^([^(]+?\.) ([A-Z].*)$/s.exec(message) ?? [];
  const isPassing = error instanceof ProviderError && (error.fault === "transient" || error.fault === "quota");
  const mend = fix ?? (isPassing ? "Try again later. A run would wait for it." : "Choose another model with --model.");
  return { status: "problem", detail: isSecond ? `After the tool's result: ${cause}` : cause, mend };
}
