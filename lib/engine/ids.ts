// A child's id is its parent's, a slash and a name of its own.

export function isRoot(id: string): boolean {
  return !id.includes("/");
}

export function rootOf(id: string): string {
  return id.replace(/\/.*/, "");
}

/** Nearest first. */
export function ancestorsOf(id: string): string[] {
  const cut = id.lastIndexOf("/");
  return cut < 0 ? [] : [id.slice(0, cut), ...ancestorsOf(id.slice(0, cut))];
}

/** The conversation that all follow-ups about a run are turns of. No run's own id has a `#`. */
export function followUpsOf(run: string): string {
  return `${run}#follow-ups`;
}
