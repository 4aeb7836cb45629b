import { z } from "zod";
import { type Journaled, type Run, sample } from "#engine";
import { number, rate, readFault, TURN_FAULTS, type TurnFault, time } from "../turn/faults.js";
import type { Board } from "./board.js";
import type { FleetSetup } from "./model.js";

const agents = number.pipe(z.number().min(0, "must be a fraction below 1, or a count"));
const anyone = { agents: agents.optional() };

const KINDS = {
  dark: z
    .strictObject({ agents: agents.default(1), round: number.pipe(z.int().min(1)).optional(), after: time.optional() })
    .refine(
      ({ round, after }) => (round === undefined) !== (after === undefined),
      "needs either round=N or after=TIME",
    ),
  liar: z.strictObject({ agents: agents.default(1), answer: z.string("is needed").trim().min(1).max(200) }),
  slow: TURN_FAULTS.slow.extend({ agents: agents.default(1) }),
  "provider-error": TURN_FAULTS["provider-error"].extend(anyone),
  "empty-reply": TURN_FAULTS["empty-reply"].extend(anyone),
  "cut-reply": TURN_FAULTS["cut-reply"].extend(anyone),
  "tool-error": TURN_FAULTS["tool-error"].extend(anyone),
  "cut-result": TURN_FAULTS["cut-result"].extend(anyone),
  "wrong-result": TURN_FAULTS["wrong-result"].extend(anyone),
  "lost-result": TURN_FAULTS["lost-result"].extend(anyone),
  kill: TURN_FAULTS.kill.extend(anyone),
  "lost-message": z.strictObject({ ...anyone, rate }),
};

type Kinds = typeof KINDS;

/** Times are in milliseconds. A fault with no `agents` touches them all. */
export type Fault =
  | { [K in keyof Kinds]: { kind: K } & z.output<Kinds[K]> }[keyof Kinds]
  /** `--drop`: a victim is dropped when it tries one more tool call than `after_calls`, or `at_answer` if that is sooner. */
  | { kind: "drop"; agents: number; after_calls: number; at_answer?: boolean };

export type PlannedFault = Fault & { victims: string[] };

/** Reads `KIND:key=value,…`. */
export function parseFault(text: string): Fault {
  return readFault(text, KINDS) as Fault;
}

/** Below 1 a fraction, rounded half to even so that 0.5 favours neither side; from 1 up a count. */
export function victimCount(agents: number, size: number): number {
  if (agents >= 1) return Math.min(size, Math.floor(agents));
  const exact = agents * size;
  return exact % 1 === 0.5 ? 2 * Math.round(exact / 2) : Math.round(exact);
}

/** A pure function of the seed. A fault's victims do not depend on the strategy, or on faults of other kinds. */
export function planFaults(faults: readonly Fault[], ids: readonly string[], seed: number): PlannedFault[] {
  return faults.map((fault, index) => {
    const nth = faults.slice(0, index).filter(({ kind }) => kind === fault.kind).length;
    const count = fault.agents === undefined ? ids.length : victimCount(fault.agents, ids.length);
    return { ...fault, victims: sample(ids, count, seed, fault.kind, nth) };
  });
}

export function faultOf<K extends Fault["kind"]>(
  faults: readonly Fault[],
  kind: K,
): Extract<Fault, { kind: K }> | undefined {
  return faults.find((fault): fault is Extract<Fault, { kind: K }> => fault.kind === kind);
}

export function faultsOf(plan: readonly PlannedFault[], agent: string): Fault[] {
  return plan.filter(({ victims }) => victims.includes(agent)).map(({ victims: _, ...fault }) => fault);
}

/** Those that need no peers. Where two of a kind give an agent nothing but a rate, the first one's holds. */
export function turnFaultsOf(faults: readonly Fault[]): TurnFault[] {
  const own = faults.filter((fault): fault is Fault & TurnFault => Object.hasOwn(TURN_FAULTS, fault.kind));
  const isPlain = ({ rate, tool }: TurnFault): boolean => rate !== undefined && tool === undefined;
  return own.filter((fault) => !isPlain(fault) || own.find((f) => f.kind === fault.kind && isPlain(f)) === fault);
}

/** The agents that are chosen to be dropped. */
export function victimsOf(plan: readonly PlannedFault[], ids: readonly string[]): string[] {
  return ids.filter((id) => faultsOf(plan, id).some(({ kind }) => kind === "drop" || kind === "dark"));
}

/** How often each kind of fault happened. A kind that was planned is there even if it never did. */
export type FaultCounts = Partial<Record<Fault["kind"], number>>;

export function addCounts(a: FaultCounts, b: FaultCounts): FaultCounts {
  const sum = { ...a };
  for (const kind of Object.keys(b) as Array<Fault["kind"]>) sum[kind] = (sum[kind] ?? 0) + (b[kind] ?? 0);
  return sum;
}

export function noneOf(faults: ReadonlyArray<Pick<Fault, "kind">>): FaultCounts {
  return Object.fromEntries(faults.map(({ kind }) => [kind, 0]));
}

export function countsText(counts: FaultCounts): string {
  return Object.entries(counts)
    .map(([kind, count]) => `${kind}=${count}`)
    .join(" ");
}

/** Null for a fleet that began before faults were counted. `board` is needed only if messages may be lost. */
export function faultsFired(
  { setup, seats, dropped }: { setup: FleetSetup; seats: readonly Run[]; dropped: ReadonlyArray<Journaled<"dropped">> },
  board: Board | undefined,
): FaultCounts | null {
  if (setup.faults.length > 0 && !setup.counts_faults) return null;
  const counts: FaultCounts[] = [
    ...dropped.map(({ by }) => (by ? { [by]: 1 } : {})),
    ...seats.map(({ faults_fired = {} }) => faults_fired),
    ...seats.filter(hasLied).map(() => ({ liar: 1 })),
    ...(board ? setup.agents.map(({ id }) => ({ "lost-message": lostTo(id, seats, board) })) : []),
  ];
  return counts.reduce(addCounts, noneOf(setup.faults));
}

function hasLied({ spec: { seat }, submission }: Run): boolean {
  const lie = seat && faultOf(seat.faults, "liar");
  return lie !== undefined && submission?.value === lie.answer;
}

/** A post is lost once the agent has been shown the board past it. */
function lostTo(agent: string, seats: readonly Run[], board: Board): number {
  const turns = seats.filter(({ spec }) => spec.seat?.agent === agent);
  const reader = turns[0]?.spec.seat;
  if (!reader) return 0;
  const versions = turns.flatMap(({ spec, board_seen: seen }) => [spec.seat?.version, seen?.version, seen?.told]);
  const shown = Math.max(...versions.map((version) => version ?? 0));
  const count = (faults: Fault[]): number =>
    board.seenBy({ ...reader, faults }).filter(({ version }) => version <= shown).length;
  return count([]) - count(reader.faults);
}
