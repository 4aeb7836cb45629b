import type {
  Cause,
  Journaled,
  PendingApproval,
  Run,
  RunChanges,
  RunEvent,
  RunOptions,
  RunStatus,
  RunView,
} from "#engine";
import {
  commandFrom,
  given,
  hasEnded,
  isActive,
  OPEN,
  OutlastError,
  oneLine,
  openQuestion,
  savableCommand,
  UsageError,
} from "#engine";
import { beginTurn, type ConversationOptions, type NewTurn } from "../kinds/turn/client/conversations.js";
import type { Writer } from "../store/writer.js";
import { changeAllowed, folderInProject, projectOf } from "../system/always-allowed.js";
import { lastTurn, messageEvent, userMessage } from "./begin.js";
import { type DelegateOptions, delegate } from "./delegate.js";
import { type FollowOptions, follow, type Update } from "./follow.js";
import type { EventsFor, ResumeOptions, Steering } from "./kind.js";
import { clientOf } from "./kinds.js";
import { answeredAlready, choosePending, digestNeeded, type Meant, previewChanged } from "./pending.js";
import { resolveRun, view } from "./resolve.js";
import { passedDown, planResume } from "./resume.js";
import type { Session } from "./session.js";
import { changesTo } from "./spec.js";

export interface ApprovalOptions {
  /** Which pending call. It may be left out when there is only one. */
  call?: string;
  /** For the model to read with the result or the refusal. */
  note?: string;
  /** Of the pending approval that was shown. If its preview has changed since, the answer is refused. Needed to approve one that is marked `changed`. */
  digest?: string;
}

export interface DenialOptions extends ApprovalOptions {
  /** Nobody was there to approve the call, so the run will not count as completed. */
  unattended?: boolean;
}

/** Starts, reads and steers runs. `name` is always an id, a unique prefix of one, or `last`. */
export class Runs {
  constructor(
    private readonly session: Session,
    private readonly defaults: RunOptions,
  ) {}

  /** Returns once the run is stored and a worker is up. With the `id` of an existing run, it starts nothing. */
  async start(task: string, options: ConversationOptions = {}): Promise<RunView> {
    const message = userMessage(this.session, "task", task, options.attach);
    return this.startTurn({ options, title: oneLine(message.text, 120), message });
  }

  /**
   * Shortens a conversation's history: at the next step of a running turn, or else in a new turn that only compacts.
   * `id` names that new turn, so no turn may be running. With the id of an existing run, it starts nothing.
   */
  async compact(name: string, note?: string, { id }: { id?: string } = {}): Promise<RunView> {
    const last = await lastTurn((await this.session.store()).runs, await resolveRun(this.session, name));
    const events: RunEvent[] = [{ type: "compact_requested", by: "user", note: note || undefined }];
    if (id === undefined) {
      const asked = await this.change(last.id, (run) => (hasEnded(run) ? [] : events));
      if (!hasEnded(asked)) return asked;
    }
    const { model, roots, context, compaction, approve, planning } = last.spec;
    return this.startTurn({
      options: { id, resume: last.id, model, roots, context, compaction, approve, planning },
      title: "(compaction)",
      events,
    });
  }

  /**
   * The agent reads the text at its next step, which for a blocked run follows `resume`. Any other run that has ended
   * refuses it, so it is never lost unseen.
   */
  async send(name: string, text: string, { attach }: { attach?: string[] } = {}): Promise<RunView> {
    const message = userMessage(this.session, "message", text, attach);
    const parent = attach?.length ? undefined : await this.steerUnbegun(name, { verb: "send", text: message.text });
    if (parent) return parent;
    const store = await this.session.store();
    const seen = await resolveRun(this.session, name);
    const { id } = seen;
    const setup = await store.journal.setupOf(seen);
    const run = await store.journal.transact(async (writer) => {
      const now = await writer.runs.get(id);
      const reader = await clientOf(now).recipient?.(writer, now, setup);
      if (!reader)
        throw new UsageError(`Run ${id} is not an agent's turn, an until or a task, so it takes no messages.`);
      await writer.append(reader, await messageEvent(writer, reader.id, message));
      return writer.runs.get(id);
    });
    return this.ensureService(run);
  }

  /** Starts a sub-agent under a turn that is at work, and gives the sub-agent. The turn is told its answer. */
  async delegate(name: string, task: string, options: DelegateOptions = {}): Promise<RunView> {
    return this.ensureService(await delegate(this.session, name, task, options));
  }

  async get(name: string): Promise<RunView> {
    return view(await this.session.store(), await resolveRun(this.session, name));
  }

  /** Newest first. `here` keeps to the runs started from this folder, and `beats` adds those that schedules started. */
  async list(
    filter: { here?: boolean; beats?: boolean; statuses?: RunStatus[]; limit?: number } = {},
  ): Promise<RunView[]> {
    const store = await this.session.store();
    const { statuses, limit } = filter;
    // A run is stored as running while one under it waits, so only its view tells those two apart.
    const isSplit = statuses?.includes("running") !== statuses?.includes("waiting");
    const runs = await store.runs.list({
      ...filter,
      ...(statuses && isSplit && { statuses: [...statuses, "running"], limit: undefined }),
      beats: filter.beats ?? false,
      cwd: filter.here ? this.session.cwd : undefined,
    });
    const views = await Promise.all(runs.map((run) => view(store, run, { listed: true })));
    return views.filter(({ status }) => statuses?.includes(status) ?? true).slice(0, limit);
  }

  /** A conversation's turns, oldest first. None, if no conversation has exactly this id. */
  async turns(conversation: string): Promise<RunView[]> {
    const store = await this.session.store();
    return Promise.all((await store.runs.turns(conversation)).map((run) => view(store, run)));
  }

  /** With `tree`, also those of all the runs under it, in the order that they happened. */
  async *events(name: string, { tree = false, after = 0 } = {}): AsyncGenerator<Journaled> {
    const { id } = await resolveRun(this.session, name);
    yield* (await this.session.store()).journal[tree ? "readTree" : "read"](id, after);
  }

  /** The run's events from the start and then as they come, with streamed text, until it halts. */
  async *follow(name: string, options: FollowOptions = {}): AsyncGenerator<Update> {
    const { id } = await resolveRun(this.session, name);
    yield* follow(this.session, id, options);
  }

  /** Until the run halts or needs a person. */
  async wait(name: string, { signal }: { signal?: AbortSignal } = {}): Promise<RunView> {
    const { id } = await resolveRun(this.session, name);
    for await (const { run } of this.follow(id, { signal, after: Number.MAX_SAFE_INTEGER, unhurried: true })) {
      if (run.status !== "running") return run;
    }
    return this.get(id);
  }

  /** Ends the run and all under it, and returns once that is done. A run that has already ended stays as it is. */
  async stop(name: string): Promise<RunView> {
    const parent = await this.steerUnbegun(name, { verb: "stop" });
    if (parent) return parent;
    const stop = (run: Run): RunEvent[] =>
      hasEnded(run) || run.stopping
        ? []
        : [{ type: "stop_requested", why: { code: "user", message: "Stopped by the user." } }];
    const { id } = await this.change(name, stop, stop);
    for (const child of await (await this.session.store()).runs.below(id, ["running"])) await this.wait(child.id);
    return this.wait(id);
  }

  /** Calls in progress finish and are kept. Nothing new begins in the run or under it until `resume`. */
  async pause(name: string): Promise<RunView> {
    const { id } = await this.open(name, "pause");
    const why: Cause = { code: "user", message: "Paused by the user.", resume: id };
    const pause = (run: Run): RunEvent[] =>
      isActive(run) && !run.stopping ? [{ type: "halted", status: "paused", why }] : [];
    return this.change(id, pause, pause);
  }

  /** Carries on with any run that has not completed, and all that is paused under it, in this client's environment. */
  async resume(name: string, options: ResumeOptions = {}): Promise<RunView> {
    const parent =
      Object.keys(given(options)).length > 0 ? undefined : await this.steerUnbegun(name, { verb: "resume" });
    if (parent) return parent;
    const run = await resolveRun(this.session, name);
    const { own, below, above } = await planResume(this.session, run, options);
    // A child of an earlier turn, which is another tree, must see that this run is there to be woken.
    return this.change(run.id, own, below, { spansTrees: true, above });
  }

  /** Changes the model, approvals or limits of a run that has not ended, from its next step. */
  async configure(name: string, options: RunChanges): Promise<RunView> {
    const run = await this.open(name, "change");
    const changes = await changesTo(this.session, run.spec, options);
    const below = (child: Run): RunEvent[] => passedDown(run, changes, child);
    return this.change(run.id, () => [{ type: "configured", changes }], below);
  }

  /** The one that `approve` would answer. It throws what `approve` would. */
  async pendingApproval(name: string, meant: Meant = {}): Promise<PendingApproval> {
    const top = await this.get(name);
    return choosePending(await this.session.store(), top, top.pending_approvals, meant, "an approval");
  }

  approve(name: string, answer: ApprovalOptions = {}): Promise<RunView> {
    return this.decide(name, true, answer);
  }

  deny(name: string, answer: DenialOptions = {}): Promise<RunView> {
    return this.decide(name, false, answer);
  }

  /** Allows a waiting call's command in its project from now on. Call it before `approve`, or it may be asked about again. */
  async alwaysAllow(pending: PendingApproval): Promise<{ project: string; command: string }> {
    const text = savableCommand(pending);
    if (!text) throw new UsageError("Only a plain command that is confined as usual can be allowed for good.");
    const asker = await this.get(pending.run);
    const project = projectOf(asker);
    const command = commandFrom(folderInProject(asker, pending.args.cwd), text);
    changeAllowed(this.session.home, project, (now) => ({ ...now, commands: [...now.commands, command] }));
    return { project, command };
  }

  /** Answers a question of the run, or of one under it. */
  async answer(name: string, text: string, { call }: Pick<ApprovalOptions, "call"> = {}): Promise<RunView> {
    const answer = userMessage(this.session, "answer", text).text;
    const top = await this.get(name);
    const chosen = await choosePending(await this.session.store(), top, top.pending_questions, { call }, "an answer");
    await this.change(chosen.run, (run) => {
      const question = openQuestion(run);
      if (!question || `${run.id}/${question.call}` !== `${top.id}/${chosen.call}`) throw answeredAlready(chosen);
      return [{ type: "question_answered", call: question.call, answer }];
    });
    return this.get(top.id);
  }

  private async decide(
    name: string,
    approved: boolean,
    { note, unattended, ...meant }: DenialOptions,
  ): Promise<RunView> {
    const top = await resolveRun(this.session, name);
    const chosen = await this.pendingApproval(top.id, meant);
    if (approved && chosen.changed && meant.digest === undefined) throw digestNeeded(top.id, chosen);
    await this.change(chosen.run, ({ id, approval }) => {
      if (!approval || `${id}/${approval.call}` !== `${top.id}/${chosen.call}`) throw answeredAlready(chosen);
      // What was shown must be what is still being asked.
      const { digest } = approval;
      if (digest !== chosen.digest) throw previewChanged();
      return [{ type: "approval_decided", call: approval.call, digest, approved, note: note || undefined, unattended }];
    });
    return this.get(top.id);
  }

  /** If `name` is of a child that has yet to start, gives its parent. */
  private async steerUnbegun(name: string, steering: Steering): Promise<RunView | undefined> {
    const [top, child, deeper] = name.split("/");
    if (!top || !child || deeper !== undefined) return undefined;
    const parent = await resolveRun(this.session, top);
    if (!(await clientOf(parent).steerUnbegun?.(this.session, parent, child, steering))) return undefined;
    const outcome = {
      send: "will be given this",
      stop: "will not start until it is resumed",
      resume: "will start in its turn",
    };
    this.session.notice(`${parent.id}/${child} has not started, and ${outcome[steering.verb]}.`);
    return this.ensureService(await (await this.session.store()).runs.get(parent.id));
  }

  private async startTurn(turn: NewTurn): Promise<RunView> {
    return this.ensureService(await beginTurn(this.session, this.defaults, turn));
  }

  /** The run, if it or anything under it has yet to end. */
  private async open(name: string, verb: string): Promise<Run> {
    const run = await resolveRun(this.session, name);
    if ((!hasEnded(run) && !run.stopping) || (await (await this.session.store()).runs.hasBelow(run.id, OPEN)))
      return run;
    throw new OutlastError(`Run ${run.id} has ended, so there is nothing to ${verb}.`);
  }

  /** `below` is for each run under it that has not ended. */
  private async change(
    name: string,
    own: EventsFor,
    below?: EventsFor,
    { spansTrees = false, above }: { spansTrees?: boolean; above?: EventsFor } = {},
  ): Promise<RunView> {
    const { id } = await resolveRun(this.session, name);
    const write = async (writer: Writer): Promise<Run> => {
      const now = await writer.runs.get(id);
      await writer.append(now, ...own(now));
      if (below) await writer.appendBelow(id, below);
      const [parent] = above ? await writer.runs.above(id) : [];
      if (parent && above) await writer.append(parent, ...above(parent));
      return writer.runs.get(id);
    };
    const { journal } = await this.session.store();
    return this.ensureService(await (spansTrees ? journal.transact(write) : journal.inTree({ run: id }, write)));
  }

  /** Write first, then check the service. An idle supervisor does the reverse, so one sees the other. */
  private async ensureService(run: Run): Promise<RunView> {
    const store = await this.session.store();
    if (run.status === "running" || (await store.runs.hasBelow(run.id, ["running"])))
      await this.session.service.start();
    return view(store, run);
  }
}
