import { takeFitting } from "#engine";

/** Kept free for the line that says what was left out. */
export const ROOM_FOR_NOTE = 80;

/** The first of `lines`, as many as fit in a result. Clipping would take the middle, and part of a line. */
export function linesThatFit(lines: readonly string[], budget: number): string[] {
  return takeFitting(lines, budget - ROOM_FOR_NOTE, 1);
}
