// What the plans of both sorts of sweep share.
import { type TurnSpec, UsageError } from "#engine";
import type { SweepSetup } from "../model.js";
import type { SweepConfig } from "../options.js";

const MAX_CELLS = 500;

export interface PlannedSweep {
  setup: SweepSetup;
  spec: TurnSpec;
  /** What the setup names by hash. */
  blobs?: string[];
}

export type Design = Pick<SweepSetup, "questions" | "cells" | "baselines" | "scoring"> & Omit<PlannedSweep, "setup">;

export function distinct<T>(values: readonly T[]): T[] {
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
}

/** The varied faults of each cell. `none` is an empty set. */
export function faultSetsOf({ varyFault = ["none"] }: SweepConfig): string[][] {
  return distinct(varyFault.map((set) => [set].flat().filter((fault) => fault !== "none")));
}

export function requireFewCells(count: number): void {
  if (count > MAX_CELLS) throw new UsageError(`That is ${count} cells, and the most is ${MAX_CELLS}.`);
}
