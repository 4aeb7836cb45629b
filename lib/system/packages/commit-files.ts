import type { Variables } from "#engine";
import { decodeName, gitWith, namesIn, OFFLINE } from "../git.js";

/** The files of a commit, by their paths from the top of the repository. */
export interface CommitFiles {
  paths: ReadonlySet<string>;
  /** Empty for a file that a partial clone lacks. */
  read(path: string): Promise<string>;
}

export async function filesOfCommit(repository: string, commit: string, env: Variables): Promise<CommitFiles> {
  const git = gitWith(env);
  const listing = await git(repository, ["ls-tree", "-r", "-z", "--full-tree", "--name-only", commit]);
  return {
    paths: new Set(namesIn(listing).map(decodeName)),
    read: (path) =>
      git(repository, ["cat-file", "blob", `${commit}:${path}`], { variables: OFFLINE }).then(String, () => ""),
  };
}
