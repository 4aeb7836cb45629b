import type { Journaled, Run } from "#engine";
import type { Board } from "./board.js";
import { type Fault, faultOf } from "./faults.js";
import type { FleetSetup } from "./model.js";

/** How often each kind of fault happened. A kind that was planned is there even if it never did. */
export type FaultCounts = Partial<Record<Fault["kind"], number>>;

export function addCounts(a: FaultCounts, b: FaultCounts): FaultCounts {
  const sum = { ...a };
  for (const kind of Object.keys(b) as Array<Fault["kind"]>) sum[kind] = (sum[kind] ?? 0) + (b[kind] ?? 0);
  return sum;
}

export function noneOf(faults: readonly Fault[]): FaultCounts {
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
