// Decides where a turn's faults fire. The answer depends only on the seed and the journal, so a crash cannot change it.
import { callId, callsOf, EFFECTS, plainCause, type Run, type RunEvent } from "#engine";
import type { PlacedFaults, TurnFault, TurnFaultKind, TurnFaults } from "../../lib/kinds/turn/faults.js";
import { draw, faultProblem, isOnce, NEVER_HIT } from "../../lib/kinds/turn/faults.js";
import { type Attempt, halt } from "../runtime/attempt.js";
import { toolsFor } from "../tools/index.js";
import type { Tool } from "../tools/tool.js";

export interface Aim extends PlacedFaults {
  /** The run whose turns share a fault that fires once. By default, the turn alone. */
  series?: string;
  /** Whether a call changes more than the agent's own records. By default, those that may need approval do. */
  hasEffect?(tool: Tool): boolean;
}

/** A model call, which `tries` injected failures came before, or a tool call. Steps are the turn's own. */
export type FaultPoint = { step: number; tries?: number } | { call: string; tool: Tool };

export interface DueFault {
  fault: TurnFault;
  /** Keyed, so that a second write counts nothing. */
  event: RunEvent<"fault_fired">;
  /** For further draws at this point. */
  keys: Array<string | number>;
}

/** The faults of a run's spec, as one of the turns under it meets them. */
export function aimOf({ run, lineage }: Attempt, given: TurnFaults): Aim {
  const top = lineage.findLast(({ spec }) => spec.faults) ?? run;
  if (top.id === run.id) return { ...given, place: [""] };
  const [, parent] = lineage;
  const placed = { seed: given.seed, place: [run.id.slice(top.id.length)] };
  // A step, or a first chance, means the main agent's.
  if (parent?.kind === "turn")
    return { ...placed, faults: given.faults.filter((fault) => fault.step === undefined && !isOnce(fault)) };
  return { ...placed, faults: given.faults, series: parent?.id };
}

/** The fault of that kind that fires here, if one does. The caller journals its event. */
export async function dueFault(
  attempt: Attempt,
  aim: Aim,
  kind: TurnFaultKind,
  point: FaultPoint,
): Promise<DueFault | undefined> {
  const [step = 0, position = 0] = "call" in point ? point.call.split(".").map(Number) : [point.step];
  const [call, tries] = "call" in point ? [point.call, 0] : [undefined, point.tries ?? 0];
  const numbered = step + (aim.after_step ?? 0);
  // Stored fleets were drawn with these keys.
  const keys = call ? [`${numbered}.${position}`] : [numbered - 1, tries];

  for (const [index, fault] of aim.faults.entries()) {
    if (fault.kind !== kind || ("tool" in point && !isAimedAt(aim, fault, point.tool))) continue;
    const at = isOnce(fault) ? `once ${index}` : (call ?? `${step - 1}.${tries}`);
    const event = { type: "fault_fired", key: `${kind} ${at}`, kind, step, call } as const;
    let isDue = true;
    if (fault.rate !== undefined) isDue = draw(aim, kind, ...keys) < fault.rate;
    else if (fault.step !== undefined) isDue = fault.step === numbered && tries === 0;
    else if (isOnce(fault)) isDue = tries === 0 && (await isFirstChance(attempt, aim, fault, event));
    if (isDue) return { fault, event, keys };
  }
  return undefined;
}

/** A bare `lost-result` waits for a call with an effect, since a lost read loses nothing. */
function isAimedAt({ hasEffect }: Aim, fault: TurnFault, tool: Tool): boolean {
  if (fault.tool !== undefined) return fault.tool === tool.name;
  if (fault.kind !== "lost-result" || !isOnce(fault)) return true;
  return hasEffect?.(tool) ?? EFFECTS[tool.effect].approval !== "none";
}

async function isFirstChance(
  attempt: Attempt,
  aim: Aim,
  fault: TurnFault,
  { key, step, call }: RunEvent<"fault_fired">,
): Promise<boolean> {
  const { store, run } = attempt;
  const own = await store.journal.find(run.id, "fault_fired", key);
  if (own) return own.step === step && own.call === call;
  const hasMet = ({ faults_fired }: Run): boolean => Boolean(faults_fired?.[fault.kind]);
  for (const { id } of aim.series ? (await store.runs.below(aim.series)).filter(hasMet) : [])
    if (await store.journal.find(id, "fault_fired", key)) return false;
  return !call || !(await racesEarlierCall(attempt, aim, fault, call));
}

/** Reads run together, so of those in one reply only the first may take a fault that fires once. */
async function racesEarlierCall(attempt: Attempt, aim: Aim, fault: TurnFault, call: string): Promise<boolean> {
  const { last } = await attempt.transcripts.of(attempt.run.id);
  const tools = await toolsFor(attempt);
  const called = callsOf(last?.parts ?? []).map(({ name }) => tools.find((tool) => tool.name === name));
  const own = called.findIndex((_, index) => callId(last?.step ?? 0, index) === call);
  const isParallel = (tool: Tool | undefined): tool is Tool =>
    tool !== undefined && ["read", "web"].includes(EFFECTS[tool.effect].lane);
  const isRival = (tool: Tool | undefined): boolean =>
    isParallel(tool) && !NEVER_HIT.includes(tool.name) && isAimedAt(aim, fault, tool);
  return isParallel(called[own]) && called.slice(0, own).some(isRival);
}

/** Fails a turn, before its model is called, that could not meet its faults. Only here are all its tools known. */
export async function refusedFaults(attempt: Attempt, { faults }: TurnFaults): Promise<boolean> {
  const { store, run, lineage } = attempt;
  if (lineage[1]?.kind === "turn") return false;
  const namesTool = run.steps === 0 && faults.some(({ tool }) => tool !== undefined);
  const tools = namesTool ? (await toolsFor(attempt)).map(({ name }) => name) : undefined;
  const problem = faultProblem(faults, run.spec, tools);
  if (problem) await halt(store, run, { status: "failed", why: plainCause(problem) });
  return problem !== undefined;
}
