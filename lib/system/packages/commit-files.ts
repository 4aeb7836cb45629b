import type { Variables } from "#engine";
import { decodeName, gitWith, line, namesIn, OFFLINE } from "../git.js";

/** The files of a commit, by their paths from the top of the repository. */
export interface CommitFiles {
  /** The commit's id. */
  commit: string;
  paths: ReadonlySet<string>;
  /** Empty for a file that a partial clone lacks. */
  read(path: string): Promise<string>;
}

export async function filesOfCommit(repository: string, commit: string, env: Variables): Promise<CommitFiles> {
  const git = gitWith(env);
  const listing = await git(repository, ["ls-tree", "-r", "-z", "--full-tree", "--name-only", commit]);
  return {
    commit: line(await git(repository, ["rev-parse", "--verify", commit])),
    paths: new Set(namesIn(listing).map(decodeName)),
    read: (path) => readCommitted(repository, `${commit}:${path}`, env),
  };
}

/** `name` is `COMMIT:PATH`. Empty for a file that git lacks. */
export function readCommitted(repository: string, name: string, env: Variables): Promise<string> {
  return gitWith(env)(repository, ["cat-file", "blob", name], { variables: OFFLINE }).then(String, () => "");
}
