import {
  given,
  limitsOf,
  NO_SEARCH,
  oneLine,
  parseOptions,
  plural,
  type RunView,
  type TurnSpec,
  UsageError,
  webAccess,
  webTools,
} from "#engine";
import { harnessOfMember } from "../../../../activities/harnesses/index.js";
import { userMessage } from "../../../client/begin.js";
import { backendsFor, memberModel } from "../../../client/harnesses.js";
import { checkModelSettings, modelSettingsOf } from "../../../client/model-settings.js";
import { randomSeed } from "../../../client/seed.js";
import type { Session } from "../../../client/session.js";
import { checkModel, exactModel } from "../../../client/spec.js";
import { loadConfig } from "../../../system/settings.js";
import { parseNoisy } from "../../sweep/noisy.js";
import { faultProblem } from "../../turn/faults.js";
import { ownWorkerFor } from "../../turn/kill.js";
import { toolsOf } from "../briefs.js";
import { type Fault, parseFault, planFaults, turnFaultsOf } from "../faults.js";
import { type Member, OUTSIDE_MODEL, parseFleet, recordedColumn, silenceOf } from "../members.js";
import { type FleetSetup, PYTHON } from "../model.js";
import { type FleetConfig, type FleetOptions, fleetOptionsSchema, strategyOptions } from "../options.js";
import { startExperiment } from "./experiment.js";
import { listStrategies, type StrategyInfo, strategyNamed } from "./strategies.js";

export const DEFAULT_STRATEGY = "blackboard";
export const DEFAULT_FLEET = "mock@local:42*3,mock@local:41*2";
export const DEFAULT_WALL_MS = 900_000;
export const DEFAULT_CALLS = 16;
export const DEFAULT_DROP_AFTER = 2;

/** The providers behind `harness@backend:model`, for the members that run on our own loop. */
const OWN_LOOP: Record<string, string> = {
  "mock@local": "mock",
  "noisy@local": "mock",
  "recorded@local": "mock",
  "anthropic@direct": "anthropic",
  "anthropic@bedrock": "bedrock",
};

/** Starts fleets. Once started, a fleet is a run like any other. */
export class Fleets {
  constructor(private readonly session: Session) {}

  /** Checks the whole fleet before anything runs. With the `id` of the same fleet, it starts nothing. */
  async start(question: string, options: FleetOptions = {}): Promise<RunView> {
    return startExperiment(this.session, { kind: "fleet", subject: question, options }, async (request) => {
      const { setup, spec } = await this.plan(question, options);
      const events = spec.web && !spec.search ? [{ type: "notice", topic: "search", text: NO_SEARCH } as const] : [];
      return { kind: "fleet", title: oneLine(setup.question, 120), spec, setup: { ...setup, request }, events };
    });
  }

  /** Throws whatever `start` would refuse these options for, and starts nothing. */
  async check(options: FleetOptions = {}): Promise<void> {
    await this.plan("Any question", options);
  }

  /** The models that a fleet's members run on, each once. */
  models(fleet: string): string[] {
    return [...new Set(parseFleet(fleet).map((agent) => modelOf(this.session, agent)))];
  }

  /** What `web_search` would use in this client's environment. Without one, the tool is not offered. */
  searchEngine(): TurnSpec["search"] {
    return webAccess(this.session.preferred(this.session.environment().settings)).search;
  }

  /** The built-in ones, then the user's own. */
  strategies(): Promise<StrategyInfo[]> {
    return listStrategies(this.session);
  }

  private async plan(question: string, options: FleetOptions): ReturnType<typeof planFleet> {
    const { setup, spec } = await planFleet(this.session, question, options);
    const recorded = setup.agents.find(recordedColumn);
    if (recorded) throw new UsageError(`${recorded.label} reads a file of questions, so it needs \`outlast sweep\`.`);
    const models = setup.agents.map(({ model }) => model);
    return { setup, spec: { ...spec, ignored_settings: checkModelSettings(this.session, spec, options, models) } };
  }
}

/** The validated contents of a fleet's `started` event. */
export async function planFleet(
  session: Session,
  question: string,
  options: FleetOptions,
): Promise<{ setup: FleetSetup; spec: TurnSpec }> {
  const { settings } = session.environment();
  const chosen = withSaved(session, parseOptions(fleetOptionsSchema, options));
  const { seed = randomSeed(), drop = 0, dropAfter } = chosen;
  const { strategy, source } = await strategyNamed(session, chosen.strategy ?? DEFAULT_STRATEGY);
  const agents = parseFleet(chosen.fleet ?? DEFAULT_FLEET).map((agent) => ({
    ...agent,
    model: modelOf(session, agent),
  }));
  const { name, minAgents = 1 } = strategy;
  if (agents.length < minAgents)
    throw new UsageError(`${name} needs at least ${plural(minAgents, "agent")}. Add some to --fleet.`);

  const when =
    dropAfter === undefined ? { after_calls: DEFAULT_DROP_AFTER, at_answer: true } : { after_calls: dropAfter };
  const dropping: Fault[] = drop > 0 ? [{ kind: "drop", agents: drop, ...when }] : [];
  const faults = [...dropping, ...(chosen.faults ?? []).map(parseFault)];
  const web = webAccess(session.preferred(settings), chosen.web);
  const ids = agents.map(({ id }) => id);
  const models = agents.map(({ model }) => model);
  const setup: FleetSetup = {
    question: userMessage(session, "question", question).text,
    matching: {},
    strategy: strategy.name,
    source,
    options: strategyOptions(strategy, chosen.options ?? {}),
    agents,
    seed,
    faults: planFaults(faults, ids, seed),
    counts_faults: true,
    tools: [...webTools(web), ...(chosen.python === false ? [] : [PYTHON])],
    peer_updates: chosen.peerUpdates ?? true,
    max_calls: chosen.maxCalls ?? DEFAULT_CALLS,
    max_agent_cost_usd: chosen.maxAgentCost,
  };
  const spec: TurnSpec = {
    model: String(agents[0]?.model),
    cwd: session.cwd,
    backends: backendsFor(session, models),
    own_worker: ownWorkerFor(faults),
    roots: [],
    read_outside: false,
    approve: "none",
    allow: [],
    sandbox: chosen.sandbox ?? "auto",
    hosts: chosen.allowHost ?? [],
    ...web,
    limits: { max_wall_ms: DEFAULT_WALL_MS, ...limitsOf(chosen) },
    ...modelSettingsOf(chosen),
    context: chosen.context,
    notify: chosen.notify,
  };
  const limits = { max_cost_usd: spec.limits.max_cost_usd ?? setup.max_agent_cost_usd };
  for (const agent of new Map(agents.map((agent) => [agent.label, agent])).values()) {
    const harness = harnessOfMember(agent)?.name;
    await checkModel(session, settings, { ...spec, model: agent.model, harness, limits });
  }
  checkFaults(setup, spec);
  return { setup, spec };
}

/** Any agent that a fault may choose must be able to meet it, since a sweep draws new victims for each trial. */
function checkFaults({ faults, agents, tools }: FleetSetup, spec: TurnSpec): void {
  const own = turnFaultsOf(faults);
  const names = toolsOf("propose_answer", tools).filter((name) => name !== "propose_answer");
  for (const agent of own.length > 0 ? agents : []) {
    const harness = silenceOf(agent) === undefined ? harnessOfMember(agent)?.name : agent.label;
    const problem = faultProblem(own, { ...spec, model: agent.model, harness }, names);
    if (problem) throw new UsageError(problem);
  }
}

/** A saved strategy's options are for that strategy alone. */
function withSaved({ home }: Session, asked: FleetConfig): FleetConfig {
  const saved = loadConfig(home).fleet ?? {};
  const isSameStrategy = !asked.strategy || asked.strategy === (saved.strategy ?? DEFAULT_STRATEGY);
  return { ...given(saved), ...given(asked), options: { ...(isSameStrategy && saved.options), ...asked.options } };
}

export function modelOf(session: Session, agent: Member): string {
  if (silenceOf(agent) !== undefined) return OUTSIDE_MODEL;
  const onHarness = memberModel(agent);
  if (onHarness !== undefined) return exactModel(session, session.environment().settings, onHarness).name;
  const { label, harness, backend, model } = agent;
  const provider = harness && OWN_LOOP[`${harness}@${backend}`];
  if (harness && !provider)
    throw new UsageError(
      `In the fleet, "${label}" is not one of ${Object.keys(OWN_LOOP).join(", ")}, external@mcp, a harness in \`outlast list harnesses\` or a model's name.`,
    );
  if (harness === "noisy") parseNoisy(model);
  return exactModel(session, session.environment().settings, provider ? `${provider}/${model}` : model).name;
}
