/** The value of `own_worker` for a tree of runs that may meet these faults. */
export function ownWorkerFor(faults: ReadonlyArray<{ kind: string }> = []): true | undefined {
  return faults.some(({ kind }) => kind === "kill") || undefined;
}
