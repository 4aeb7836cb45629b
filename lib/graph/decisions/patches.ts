import type { Graph } from "../graph.js";

/** How far back a branch is searched for a squashed or rebased copy. Once found, the copy is remembered. */
const MAX_COMMITS = 500;

/** Each commit that `git rev-list` gives, with its parents. Commits that git has pruned are left out. */
export async function revList(
  { repository }: Graph,
  options: string[],
  revisions: readonly string[],
): Promise<Map<string, string[]>> {
  const asked = ["rev-list", "--parents", "--ignore-missing", ...options, "--stdin"];
  const rows = await repository.lines(asked, revisions);
  return new Map(rows.map((row) => row.split(" ")).map(([commit = "", ...parents]) => [commit, parents]));
}

/**
 * For each of `commits`, a commit of `tip` that makes the same change: either its own, as after a rebase, or that of its
 * whole branch, as after a squash. `unmerged` holds their ancestors that `tip` lacks, parents first.
 */
export async function copiesIn(
  graph: Graph,
  tip: string,
  since: number,
  commits: readonly string[],
  unmerged: Map<string, string[]>,
): Promise<Map<string, string>> {
  const recent = await revList(graph, ["--no-merges", `--max-count=${MAX_COMMITS}`, `--max-age=${since}`], [tip]);
  if (recent.size === 0) return new Map();
  const forks = new Map<string, string[]>();
  for (const [commit, parents] of unmerged)
    forks.set(commit, [...new Set(parents.flatMap((parent) => forks.get(parent) ?? parent))]);

  const spansOf = (commit: string, bases: string[] = []): string[] => bases.map((base) => `${commit} ${base}`);
  const theirs = [...recent].flatMap(([commit, parents]) => spansOf(commit, parents));
  const ours = commits.flatMap((commit) => {
    const parents = unmerged.get(commit) ?? [];
    return spansOf(commit, [...(parents.length === 1 ? parents : []), ...(forks.get(commit) ?? [])]);
  });
  const patches = await patchIds(graph, [...new Set([...theirs, ...ours])]);
  const commitOf = (span: string): string => span.slice(0, span.indexOf(" "));
  const copies = new Map(theirs.map((span) => [patches.get(span), commitOf(span)]));
  copies.delete(undefined);
  return new Map(
    ours.flatMap((span) => {
      const copy = copies.get(patches.get(span));
      return copy ? [[commitOf(span), copy] as const] : [];
    }),
  );
}

/** Without context lines, so that an id does not depend on what changed nearby. An empty change has none. */
async function patchIds({ db, repository }: Graph, spans: readonly string[]): Promise<Map<string, string | undefined>> {
  const stored = (span: string) => db.get<{ patch: string | null }>("select patch from patches where span = ?", span);
  const missing = spans.filter((span) => !stored(span));
  if (missing.length > 0) {
    // diff-tree echoes a line that names no object, and patch-id reads it as the label of the patch that follows.
    const label = (span: string, index: number): string => String(index + 1).padStart(span.indexOf(" "), "0");
    const input = Buffer.from(missing.map((span, index) => `commit ${label(span, index)}\n${span}\n`).join(""));
    const asked = ["diff-tree", "--stdin", "--no-commit-id", "--patch", "--unified=0", "--full-index"];
    // A partial clone may lack the contents, and reading decisions must not fetch them.
    const diffs = await repository.git(["-c", "protocol.allow=never", ...asked], input).catch(() => undefined);
    if (!diffs) return new Map();
    const rows = (await repository.git(["patch-id", "--stable"], diffs)).toString().split("\n");
    const found = new Map(rows.map((row) => row.split(" ")).map(([patch, index]) => [Number(index) - 1, patch]));
    db.transaction(() => {
      for (const [index, span] of missing.entries())
        db.run("insert or replace into patches values (?, ?)", span, found.get(index) ?? null);
    });
  }
  return new Map(spans.map((span) => [span, stored(span)?.patch ?? undefined]));
}
