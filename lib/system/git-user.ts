// Git on the user's behalf: with their own configuration and name.
import { succeeds, type Variables, variablesNamed } from "#engine";
import { configVariables, type Git, gitWith, line } from "./git.js";

export interface NewCommit {
  tree: string;
  parents: string[];
  message: string;
  sign?: boolean;
}

/** Its messages are in English, so that they can be parsed. Settings in `layers` and in a call add to the user's. */
export function gitAsUser(env: Variables, ...layers: Variables[]): Git {
  const own = variablesNamed(/^GIT_(CONFIG_|(AUTHOR|COMMITTER)_(NAME|EMAIL)$)/, env);
  const usual = layers.reduce(layered, { ...own, LC_ALL: "C" });
  const git = gitWith(env);
  return (cwd, args, options) => git(cwd, args, { ...options, variables: layered(usual, options?.variables ?? {}) });
}

/** Both may hold numbered settings, which begin at 0. */
function layered(under: Variables, over: Variables): Variables {
  const settings = Array.from({ length: Number(over.GIT_CONFIG_COUNT ?? 0) }, (_, index) =>
    ["KEY", "VALUE"].map((part) => over[`GIT_CONFIG_${part}_${index}`] ?? ""),
  );
  const others = Object.entries(over).filter(([name]) => !/^GIT_CONFIG_(KEY|VALUE)_/.test(name));
  return { ...under, ...Object.fromEntries(others), ...configVariables(settings, under) };
}

/** Moves no ref. Where git knows no name for the user, the commit is Outlast's. */
export async function commitTree(git: Git, folder: string, commit: NewCommit): Promise<string> {
  const { tree, parents, message, sign } = commit;
  const variables = { ...configVariables([["i18n.commitEncoding", "UTF-8"]]) };
  for (const role of ["GIT_AUTHOR", "GIT_COMMITTER"])
    if (!(await succeeds(git(folder, ["var", `${role}_IDENT`]))))
      Object.assign(variables, { [`${role}_NAME`]: "Outlast", [`${role}_EMAIL`]: "outlast@localhost" });
  const args = ["commit-tree", ...(sign ? ["-S"] : []), ...parents.flatMap((parent) => ["-p", parent]), tree];
  const input = Buffer.from(message.replaceAll("\0", "").replace(/\n?$/, "\n"));
  return line(await git(folder, args, { variables, input }));
}
