import type { CallPart, Fields, OutageView, Run, RunEvent, RunView } from "#engine";
import { ancestorsOf, callId, callsOf, isActive, OPEN, openQuestion } from "#engine";
import { absentHost } from "../store/cluster.js";
import type { Store } from "../store/store.js";
import { clientOf } from "./kinds.js";
import { view } from "./resolve.js";

export type WaitingFor =
  | { kind: "approval" | "command" | "tool"; call: string; tool: string; args: Fields }
  | { kind: "question"; call: string; question: string }
  | { kind: "children"; runs: string[] }
  /** The one machine that can serve the run has no worker up. */
  | { kind: "machine"; host: string }
  /** The run, or all its running descendants, wait for a provider. */
  | ({ kind: "retry" } & OutageView)
  /** `queue`: a child that begins when an earlier sibling ends. */
  | { kind: "model" | "queue" | "stop" };

export interface RunTree extends RunView {
  /** Null for a run that is paused or has ended. */
  waiting_for: WaitingFor | null;
  /** The faults that this turn met. Long values are clipped. */
  injections?: Array<Omit<RunEvent<"fault_fired">, "type" | "key" | "blob">>;
  children: RunTree[];
}

/** With `brief`, a sweep, which has thousands of runs under it, holds only those that have not ended. */
export async function treeOf(store: Store, top: Run, { brief = false } = {}): Promise<RunTree> {
  const now = Date.now();
  const build = async (run: Run, below: Run[]): Promise<RunTree> => {
    const own = below.filter(({ id }) => ancestorsOf(id)[0] === run.id);
    const children: RunTree[] = [];
    for (const child of own) {
      const descendants = clientOf(run).hasManyChildren
        ? await store.runs.below(child.id)
        : below.filter(({ id }) => id.startsWith(`${child.id}/`));
      children.push(await build(child, descendants));
    }
    const shown = await view(store, run, { below, now });
    const fired = run.spec.faults && run.faults_fired && (await store.journal.all(run.id, "fault_fired"));
    const injections = fired?.map(({ kind, step, call, actual, injected }) => ({ kind, step, call, actual, injected }));
    return { ...shown, waiting_for: await waitingFor(store, run, shown, children), injections, children };
  };
  return build(top, await store.runs.below(top.id, brief && clientOf(top).hasManyChildren ? OPEN : undefined));
}

async function waitingFor(
  store: Store,
  run: Run,
  { outage }: RunView,
  children: RunTree[],
): Promise<WaitingFor | null> {
  if (!isActive(run)) return null;
  const host = await absentHost(store, run);
  if (host) return { kind: "machine", host };
  if (run.stopping) return { kind: "stop" };
  if (run.approval)
    return { kind: "approval", call: run.approval.call, tool: run.approval.tool, args: run.approval.args };
  const asked = openQuestion(run);
  if (asked) return { kind: "question", call: asked.call, question: asked.question };
  if (run.outage && outage) return { kind: "retry", ...outage };
  if (run.spec.queue && !run.briefed) return { kind: "queue" };

  let open = new Map<string, CallPart>();
  for await (const event of store.journal.read(run.id)) {
    if (event.type === "reply")
      open = new Map(callsOf(event.parts).map((part, index) => [callId(event.step, index), part]));
    else if (event.type === "result") open.delete(event.call);
  }

  const [first] = open;
  const active = children.filter(isActive);
  if (active.length > 0 && (run.kind !== "turn" || first?.[1].name.startsWith("delegate_"))) {
    const isHeldUp = active.every(({ waiting_for }) => waiting_for?.kind === "retry" || waiting_for?.kind === "queue");
    return outage && isHeldUp ? { kind: "retry", ...outage } : { kind: "children", runs: active.map(({ id }) => id) };
  }
  if (!first) return { kind: "model" };
  const [call, { name, args }] = first;
  return { kind: typeof args.command === "string" ? "command" : "tool", call, tool: name, args };
}
