import { Minimatch } from "minimatch";
import { takeFitting } from "#engine";

/** Kept free for the line that says what was left out. */
export const ROOM_FOR_NOTE = 80;

/** The first of `lines`, as many as fit in a result. Clipping would take the middle, and part of a line. */
export function linesThatFit(lines: readonly string[], budget: number): string[] {
  return takeFitting(lines, budget - ROOM_FOR_NOTE, 1);
}

/** The most entries of a listing that the journal keeps, for its handle. */
export const MAX_LISTED = 5000;

/** Takes a glob, which `!` negates, or a part of the path. Accents match however they are encoded. */
export function pathMatcher(filter: string): (path: string) => boolean {
  const typed = filter.normalize();
  const [, negated, glob = ""] = /^(!(?!\())?(.*)$/s.exec(typed) ?? [];
  // As in .gitignore, a folder stands for all that is in it.
  const within = glob.replace(/\/$/, "");
  const globs = [`**/${within}`, ...(negated || within !== glob ? [`**/${within}/**`] : [])].map(
    (pattern) => new Minimatch(pattern, { dot: true }),
  );
  return (given) => {
    const path = given.normalize();
    return path.includes(typed) || globs.some((each) => each.match(path.replace(/^\//, ""))) !== Boolean(negated);
  };
}
