import { existsSync } from "node:fs";
import type { LimitOptions, Run, RunView, TurnSpec } from "#engine";
import {
  followUpsOf,
  harnessOf,
  hasEnded,
  limitOptionsSchema,
  limitsOf,
  OutlastError,
  oneLine,
  parseModel,
  parseOptions,
  rootOf,
  runOptionsSchema,
  UsageError,
  webAccess,
  webTools,
} from "#engine";
import { harnessOfMember } from "../../activities/harnesses/index.js";
import { modelOf } from "../kinds/fleet/client/fleets.js";
import { parseFleet } from "../kinds/fleet/members.js";
import { PYTHON } from "../kinds/fleet/model.js";
import { currentSetup } from "../kinds/fleet/queries/state.js";
import { followUpSystem, type TraceEntry } from "../kinds/turn/follow-ups.js";
import { TURN } from "../kinds/turn/kind.js";
import { followUps, traceOf } from "../kinds/turn/queries/trace.js";
import type { Store } from "../store/store.js";
import { modelFacts } from "../system/prices.js";
import { begin, type NewRun, nextTurn, userMessage } from "./begin.js";
import { backendsFor } from "./harnesses.js";
import { resolveRun, view } from "./resolve.js";
import type { Session } from "./session.js";
import { checkModel } from "./spec.js";

const MAX_STEPS = 24;
/** In tokens, for a model whose window is unknown. Such a model is usually a small local one. */
const DEFAULT_WINDOW = 8000;
const askSchema = limitOptionsSchema.extend({ id: runOptionsSchema.shape.id });
const FILE_TOOLS = ["view_file", "ls", "grep", "search_code", "git_status", "git_diff", "git_log"];

export interface AskOptions extends LimitOptions {
  /** An agent's id such as `a2`, a model, or a member as `--fleet` names one. By default, the strongest. */
  to?: string;
  /** By default, as the run had it. */
  web?: boolean;
  id?: string;
}

/** Who answers. `agent` is null for a model that is not a member of a fleet. */
export interface Respondent {
  agent: string | null;
  model: string;
}

/** Questions about a run. Each is a turn that changes nothing, and together they are a conversation that is kept with the run. */
export class FollowUps {
  constructor(private readonly session: Session) {}

  /** Returns once the question is stored. `runs.wait` and `runs.follow` give the answer. */
  async ask(name: string, question: string, { to, web, id, ...limits }: AskOptions = {}): Promise<RunView> {
    const { session } = this;
    const { settings } = session.environment();
    const store = await session.store();
    const message = userMessage(session, "question", question);
    const chosen = parseOptions(askSchema, { ...limits, id });
    const subject = await this.resolve(name);
    const { agent, model } = await this.respondent(subject.id, to);

    const { cwd, read_outside, sandbox, hosts } = subject.spec;
    // A run can be asked about long after its folders are gone.
    const roots = subject.spec.roots.filter((root) => existsSync(root));
    const access = webAccess(session.preferred(settings), web ?? Boolean(subject.spec.web));
    const context = agent || model === subject.spec.model ? subject.spec.context : undefined;
    const window = context ?? (await modelFacts(session.home, parseModel(model))).window ?? DEFAULT_WINDOW;
    const trace: TraceEntry[] = [];
    for await (const entry of traceOf(store, subject.id)) trace.push(entry);
    // A fleet has no folders, and its Python runs apart from the user's files without approval.
    const python = subject.kind === "fleet" && (await currentSetup(store, subject)).tools.includes(PYTHON);
    const spec: TurnSpec = {
      ...{ model, cwd, roots, read_outside, sandbox, hosts, context, ...access },
      backends: backendsFor(session, [model]) ?? subject.spec.backends,
      about: { run: subject.id, agent: agent ?? undefined },
      read_only: !python,
      approve: python ? "none" : "off",
      allow: [],
      limits: { max_steps: MAX_STEPS, ...limitsOf(chosen) },
      system: followUpSystem(await factsAbout(store, subject), trace, window),
      tools: ["search_run", ...(roots.length > 0 ? FILE_TOOLS : []), ...webTools(access), ...(python ? [PYTHON] : [])],
    };
    await checkModel(session, settings, spec);

    const conversation = followUpsOf(subject.id);
    const earlier = (await followUps(store, subject.id)).at(-1);
    const run = await begin(session, {
      id,
      message,
      started: { ...TURN, title: oneLine(`About ${subject.id}: ${message.text}`, 120), spec, conversation },
      position: earlier && ((writer) => nextTurn(writer, earlier)),
    });
    return view(store, run);
  }

  /** The run that questions to `name` are about. A follow-up, or a part of a run, stands for that run. */
  async subject(name: string): Promise<RunView> {
    return view(await this.session.store(), await this.resolve(name));
  }

  /** The conversation so far, oldest first. */
  async list(name: string): Promise<RunView[]> {
    const store = await this.session.store();
    const turns = await followUps(store, (await this.resolve(name)).id);
    return Promise.all(turns.map((turn) => view(store, turn)));
  }

  /** The next question begins a new conversation, from this client or any other. */
  async forget(name: string): Promise<void> {
    const store = await this.session.store();
    const last = (await followUps(store, (await this.resolve(name)).id)).at(-1);
    if (last && !hasEnded(last))
      throw new OutlastError(`Follow-up ${last.id} is ${last.status}. End it first with \`outlast stop ${last.id}\`.`);
    if (last) await store.journal.append(last.id, { type: "forgotten" });
  }

  /** The members of the run's fleet, or else its own model. */
  async agents(name: string): Promise<Respondent[]> {
    const run = await this.resolve(name);
    if (run.kind !== "fleet") return [{ agent: null, model: run.spec.model }];
    const { agents } = await (await this.session.store()).journal.setupOf(run);
    return agents.map(({ id: agent, model }) => ({ agent, model }));
  }

  /** Whoever `to` names, or else the agent whose output costs most, and the first of them on a tie. */
  async respondent(name: string, to?: string): Promise<Respondent> {
    const agents = await this.agents(name);
    if (to === undefined) {
      const prices = await Promise.all(agents.map(({ model }) => this.strengthOf(model)));
      return agents[prices.indexOf(Math.max(...prices))] as Respondent;
    }
    const member = agents.find(({ agent }) => agent === to);
    if (member) return member;
    const [named, another] = /^a\d+$/.test(to) || !to.trim() ? [] : parseFleet(to);
    const ids = agents.flatMap(({ agent }) => agent ?? []).join(", ");
    if (!named || another) throw new UsageError(`"${to}" is not one model${ids && `, nor one of the agents ${ids}`}.`);
    const model = modelOf(this.session, named);
    if (harnessOfMember(named) && !harnessOf({ model }))
      throw new UsageError(`${named.harness} cannot answer a follow-up. Name the model alone: ${model}.`);
    return { agent: null, model };
  }

  /** Starts a run with this one's agents, seed and settings, on another task. */
  async startAnother(name: string, task: string): Promise<RunView> {
    const { session } = this;
    const store = await session.store();
    const { id, kind, spec } = await this.resolve(name);
    if (kind !== "turn" && kind !== "fleet") throw new UsageError(`Run ${id} is neither an agent's nor a fleet's.`);
    const message = userMessage(session, "task", task);
    const setup = kind === "fleet" && { ...(await store.journal.setupOf({ id, kind })), question: message.text };
    for (const model of new Set((await this.agents(id)).map((agent) => agent.model)))
      await checkModel(session, session.environment().settings, { ...spec, model });

    const started = { title: oneLine(message.text, 120), spec };
    const beginning: NewRun = setup
      ? { started: { ...started, kind: "fleet", setup } }
      : { started: { ...started, ...TURN }, message };
    return view(store, await begin(session, beginning));
  }

  /** Starts the same task again, with the earlier answer and the user's clarification. */
  async rerun(name: string, clarification: string): Promise<RunView> {
    const { text } = userMessage(this.session, "clarification", clarification);
    const { id, answer } = await this.resolve(name);
    const asked: string[] = [];
    for await (const { kind, text } of traceOf(await this.session.store(), id)) if (kind === "task") asked.push(text);
    const before = answer === null ? "An earlier attempt gave no answer." : `An earlier attempt answered: ${answer}`;
    return this.startAnother(id, [...asked, before, `The user clarifies: ${text}`].join("\n\n"));
  }

  private async resolve(name: string): Promise<Run> {
    const { runs } = await this.session.store();
    const top = await runs.get(rootOf((await resolveRun(this.session, name)).id));
    return top.spec.about ? runs.get(top.spec.about.run) : top;
  }

  /** Any real model, even one with no price, is stronger than a mock. */
  private async strengthOf(name: string): Promise<number> {
    const model = parseModel(name);
    if (model.provider === "mock") return -1;
    if (model.provider === "external") return -2;
    return (await modelFacts(this.session.home, model)).price?.rates.output_per_mtok ?? 0;
  }
}

async function factsAbout(store: Store, run: Run): Promise<string[]> {
  const { id, kind, status, cause, answer, usage, model, roots, files_changed, outcome } = await view(store, run);
  const facts = [
    `Status of ${kind} ${id}: ${status}. ${cause ?? ""}`,
    `Answer: ${answer ?? "none"}`,
    `Usage: ${JSON.stringify(usage)}`,
  ];
  if (kind !== "fleet")
    return [
      ...facts,
      `Model: ${model}`,
      `Folders: ${roots.join(", ")}`,
      `Changed: ${files_changed.join(", ") || "nothing"}`,
    ];
  const { strategy, options, agents, faults } = await store.journal.setupOf({ id, kind });
  return [
    ...facts,
    `Strategy: ${strategy} ${JSON.stringify(options)}`,
    `Outcome: ${JSON.stringify(outcome)}`,
    `Agents: ${agents.map((agent) => `${agent.id} ${agent.label}`).join(", ")}`,
    `Injected faults: ${JSON.stringify(faults)}`,
  ];
}
