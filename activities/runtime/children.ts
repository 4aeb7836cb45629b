import { setTimeout as sleep } from "node:timers/promises";
import type {
  Assignment,
  Cause,
  ChildRef,
  Journaled,
  Lineage,
  Position,
  Run,
  RunEvent,
  RunStatus,
  TurnSpec,
} from "#engine";
import {
  ACTIVE,
  addressedTo,
  ancestorsOf,
  anyLimitReached,
  HaltError,
  hasEnded,
  isActive,
  oneLine,
  rootOf,
  ToolError,
} from "#engine";
import { TURN } from "../../lib/kinds/turn/kind.js";
import type { Store } from "../../lib/store/store.js";

const STOP_POLL_MS = 50;
const STOP_WAIT_MS = 60_000;

export interface Child {
  task: string;
  /** By default, the start of the task. */
  title?: string;
  spec: TurnSpec;
  /** A turn that has ended, whose transcript this one's begins with. */
  follows?: string;
  /** A point in another turn, from which this one goes on with no message. */
  forks?: Position;
  /** Its id after its parent's. By default, a number. */
  name?: string;
  /** Without one it is a turn, whose first message is the task. */
  assignment?: Assignment;
  instant?: boolean;
  /** Journaled after the task. */
  events?: RunEvent[];
}

export interface Spawned {
  children: Run[];
  /** For the workflow to start. Empty unless this very attempt made them. */
  start: ChildRef[];
}

/**
 * Makes the children for `key` once, however often it is asked, and gives them as they now stand. None is made
 * unless `stillHolds` is true of the parent, in the transaction that would make them.
 */
export async function spawn(
  store: Store,
  parent: string,
  key: string,
  choose: () => Promise<readonly Child[]>,
  stillHolds: (parent: Run) => boolean = () => true,
): Promise<Spawned> {
  const earlier = (): Promise<Journaled<"spawned"> | undefined> => store.journal.find(parent, "spawned", key);
  const made = await earlier();
  const start = made ? [] : await create(store, parent, key, await choose(), stillHolds);
  const children = await Promise.all(((made ?? (await earlier()))?.children ?? []).map((id) => store.runs.get(id)));
  return { children, start };
}

function create(
  store: Store,
  parent: string,
  key: string,
  wanted: readonly Child[],
  stillHolds: (parent: Run) => boolean,
): Promise<ChildRef[]> {
  return store.journal.inTree({ run: parent }, async (writer) => {
    const run = await writer.runs.get(parent);
    // A stop reaches the children that exist when it is written, so none may be made after it.
    if (run.stopping || run.status === "stopped") throw new ToolError("The run was stopped.");
    if (!stillHolds(run)) return [];
    const children = wanted.map(({ name }, index) => `${parent}/${name ?? run.children + index + 1}`);
    const { added } = await writer.append(run, { type: "spawned", key, children });

    const made: ChildRef[] = [];
    for (const [index, child] of added.length > 0 ? wanted.entries() : []) {
      const { task, spec, assignment, instant, events = [] } = child;
      const id = String(children[index]);
      const opening: RunEvent[] = assignment || child.forks ? [] : [{ type: "message", from: "user", text: task }];
      const title = child.title ?? oneLine(task, 120);
      const follows = child.follows === undefined ? child.forks : await writer.end(child.follows);
      const started = { type: "started", ...(assignment ?? TURN), title, spec, follows } as const;
      await writer.create(id, started, ...opening, ...events);
      made.push({ run: id, kind: started.kind, instant });
    }
    return made;
  });
}

/** A paused child would never finish, so its parent halts too, and `resume` carries on with both. */
export function mustWait(lineage: Lineage, children: readonly Run[]): boolean {
  if (children.some(isActive)) return true;
  const [run] = lineage;
  const paused = children.find(({ id, status }) => status === "paused" && ancestorsOf(id)[0] === run.id);
  if (!paused) return false;
  const inner = paused.why ? addressedTo(rootOf(run.id), paused.why) : undefined;
  const why: Cause = { code: "child_paused", child: paused.id, inner };
  throw new HaltError(anyLimitReached(lineage, Date.now()) ?? { status: "paused", why });
}

/** Resumes a child that has ended, unless it has been resumed since it was read, or its parent has halted. */
export async function resumeChild(store: Store, child: Run, ...first: RunEvent[]): Promise<void> {
  await store.journal.inTree({ run: child.id }, async (writer) => {
    const [now, parent] = await writer.runs.lineage(child.id);
    if (parent && isActive(parent) && !parent.stopping && hasEnded(now) && now.resumed_at === child.resumed_at)
      await writer.append(now, ...first, { type: "resumed", limits: {} });
  });
}

/** For a run that is being stopped: waits, for a minute at most, until none under it has one of the statuses. */
export async function waitForStops(store: Store, { id }: Run, statuses: readonly RunStatus[]): Promise<void> {
  const began = Date.now();
  while ((await store.runs.hasBelow(id, statuses)) && Date.now() - began < STOP_WAIT_MS) await sleep(STOP_POLL_MS);
}

/** Whether a child that has not begun must still wait for a slot. */
export async function isQueued(store: Store, run: Run): Promise<boolean> {
  const { queue } = run.spec;
  const [parent] = ancestorsOf(run.id);
  if (!queue || !parent || run.briefed || run.steps > 0 || !isActive(run)) return false;
  const siblings = await store.runs.below(parent, ACTIVE);
  const place = siblings.filter(({ spec }) => spec.queue?.name === queue.name).findIndex(({ id }) => id === run.id);
  return place >= queue.slots;
}
