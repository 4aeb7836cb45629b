import type { Bookkeeping, InfoEvent, KindEvent, PromptEvent, Run } from "#engine";
import {
  activeMs,
  ancestorsOf,
  applyAbove,
  applyEvent,
  callId,
  callsOf,
  causeText,
  isActive,
  newRun,
  oneLine,
  openQuestion,
  retryLine,
  textOf,
} from "#engine";
import type { RunEvent } from "../../lib/client/index.js";
import { foldOfKinds } from "../../lib/kinds/index.js";
import { displayOf, screensOf } from "../kinds.js";
import { callLabel } from "../render/text.js";
import { type Background, emptySnapshot, type PaneSnapshot, type Sub } from "./snapshot.js";

const CALLS_KEPT = 8;
const RESULT_CHARS = 200;
const ANSWER_CHARS = 500;
/** Capped, because a sweep has thousands of children. */
const SUBS_KEPT = 200;

type Call = Sub["calls"][number] & { command?: string; key?: string };

interface Agent {
  run: Run;
  status: string;
  /** A retry or a recovery, until the model next answers or the run is resumed. */
  warning: string | undefined;
  calls: Call[];
  open: Map<string, Call>;
}

/** A command from `run_shell_bg`. Its state is only in its runner's files. */
export interface ShellCommand {
  id: string;
  run: string;
  key: string;
  command: string;
  at: number;
}

/** Folds the events of one run, of all under it, and of the sub-agents that earlier turns left running. */
export class NowFold {
  readonly shells: ShellCommand[] = [];
  /** How many calls have changed a file. */
  writes = 0;
  private readonly agents = new Map<string, Agent>();
  private readonly background = new Set<string>();
  private readonly notes: PaneSnapshot["notes"] = [];

  constructor(readonly id: string) {}

  get root(): Run | undefined {
    return this.agents.get(this.id)?.run;
  }

  apply(event: RunEvent): void {
    if (event.type === "started") {
      this.agents.set(event.run, { run: newRun(event), status: "", warning: undefined, calls: [], open: new Map() });
      if (!`${event.run}/`.startsWith(`${this.id}/`)) this.background.add(event.run);
    }
    const agent = this.agents.get(event.run);
    if (!agent) return;
    const before = agent.run;
    agent.run = applyEvent(before, event, foldOfKinds(before, event));
    const above = ancestorsOf(event.run).flatMap((id) => this.agents.get(id)?.run ?? []);
    for (const run of applyAbove(above, event, before, agent.run)) (this.agents.get(run.id) as Agent).run = run;
    this.record(agent, event);
  }

  /** Events alone cannot tell a long call from a gap, so working time comes from the store. */
  setClock(id: string, active_ms: number, now: number): void {
    const agent = this.agents.get(id);
    if (agent) agent.run = { ...agent.run, active_ms, counted_to: now };
  }

  /** Without `files`, commands and watches, which the journal alone cannot tell. */
  snapshot(now: number): PaneSnapshot {
    const main = this.agents.get(this.id);
    if (!main) return emptySnapshot(now);
    const { run } = main;
    const agents = [...this.agents.values()];
    const subs = agents
      .filter(({ run: { id } }) => ancestorsOf(id)[0] === this.id || this.background.has(id))
      .filter((agent, index, all) => isActive(agent.run) || index >= all.length - SUBS_KEPT)
      .map((agent) => subOf(agent, now));
    const asking = agents.flatMap(({ run: { approval } }) =>
      approval ? `Waits for approval: ${callLabel({ name: approval.tool, args: approval.args })}` : [],
    );
    const questions = agents.flatMap(({ run: asker }) => openQuestion(asker) ?? []);
    asking.push(...questions.map(({ question }) => `Asks: ${question}`));
    return {
      at: now / 1000,
      busy: isActive(run),
      run: { id: run.id, title: run.title },
      alerts: [...asking, causeText(run.why) || (isActive(run) && main.warning) || ""].filter(Boolean),
      root: { turn_elapsed: activeMs(run, now) / 1000, ...progressOf(main) },
      plan: (run.plan?.items ?? []).map(({ text, status }) => ({ text, status })),
      subs,
      files: [],
      background: subs
        .filter(({ id }) => this.background.has(id))
        .map(
          ({ id, question, state, elapsed }): Background => ({ kind: "agent", id, label: question, state, elapsed }),
        ),
      notes: this.notes.slice(),
    };
  }

  private record(agent: Agent, event: RunEvent): void {
    const { open } = agent;
    switch (event.type) {
      case "reply": {
        const [said, calls] = [textOf(event.parts).trim(), callsOf(event.parts)];
        agent.warning = undefined;
        for (const [index, part] of calls.entries()) {
          const call: Call = { line: callLabel(part), ok: true, done: false, out: "" };
          if (part.name === "run_shell_bg") call.command = String(part.args.command);
          open.set(callId(event.step, index), call);
          agent.calls = [...agent.calls, call].slice(-CALLS_KEPT);
        }
        if (!said || calls.length === 0) return;
        agent.status = oneLine(said.slice(said.lastIndexOf("\n") + 1), RESULT_CHARS);
        if (event.run === this.id) this.notes.push({ at: event.at / 1000, text: said });
        return;
      }
      case "call_started": {
        const call = open.get(event.call);
        if (call?.command) call.key = String(event.intent.key);
        return;
      }
      case "result": {
        const { run, at, tool, text, error, details } = event;
        const call = open.get(event.call);
        open.delete(event.call);
        if (call) Object.assign(call, { ok: !error, done: true, out: oneLine(text, RESULT_CHARS) });
        if (error) return;
        if (call?.command && call.key)
          this.shells.push({ id: String(details?.run_id), run, key: call.key, command: call.command, at });
        if (tool === "delegate_async") for (const id of (details?.runs ?? []) as string[]) this.background.add(id);
        return;
      }
      case "files_changed":
        this.writes += Number(event.files.length > 0);
        return;
      case "model_answered":
      case "resumed":
        agent.warning = undefined;
        return;
      case "retrying":
        agent.warning = retryLine(event);
        return;
      case "recovered":
        agent.warning = "A new worker has taken over.";
        return;
      default:
        event.type satisfies
          | Bookkeeping
          | PromptEvent
          | InfoEvent
          | KindEvent
          | "started"
          | "message"
          | "planned"
          | "compacted"
          | "halted";
        agent.status = displayOf(event).status ?? agent.status;
    }
  }
}

function progressOf({ run, status, open }: Agent): Omit<PaneSnapshot["root"], "turn_elapsed"> {
  const [call] = isActive(run) ? open.values() : [];
  const state = run.status === "running" && run.waiting_below > 0 ? "waiting" : run.status;
  return { state, steps: screensOf(run).callsModel ? run.steps : run.total_steps, status, current: call?.line ?? "" };
}

function subOf(agent: Agent, now: number): Sub {
  const { run } = agent;
  const answer = run.answer ?? run.submission?.value ?? causeText(run.why);
  return {
    id: run.id,
    question: run.title,
    elapsed: activeMs(run, now) / 1000,
    ...progressOf(agent),
    calls: agent.calls.map(({ line, ok, done, out }) => ({ line, ok, done, out })),
    answer: answer.length > ANSWER_CHARS ? `${answer.slice(0, ANSWER_CHARS - 1)}…`.toWellFormed() : answer,
  };
}
