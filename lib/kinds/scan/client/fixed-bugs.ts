import { resolve } from "node:path";
import { messageOf, UsageError } from "#engine";
import type { Session } from "../../../client/session.js";
import { isTestPath } from "../../../graph/search/nodes.js";
import { configVariables, decodeName, GitError, gitWith, line, namesIn } from "../../../system/git.js";
import type { FixCommit, FixedLine, History } from "../backtest.js";
import { isGenerated, isSource } from "../file-rules.js";
import { pathspecOf } from "../queries/commits.js";

/** A line that is only a comment or punctuation holds no bug. */
const NO_CODE = /^\s*(\/\/|\/\*|\*(\s|\/|$)|#(\s|$)|--\s)|^[^\p{L}\p{N}]*$/u;
const BLAMED = /^([\da-f]{40,}) (\d+) \d+[^\n]*\n((?:[^\t\n][^\n]*\n)+)\t([^\n]*)/gm;
const SETTINGS = [
  ["core.quotePath", "false"],
  ["blame.showRoot", "false"],
];

export interface FixChoices {
  /** A repository, or a folder of one. */
  root: string;
  /** The fixes. With none, they are the commits whose message matches `grep`. */
  named: readonly string[];
  grep: string;
  /** Of the commits that match, the latest are traced until there are this many bugs. */
  most: number;
}

interface BlamedLine extends FixedLine {
  text: string;
  /** It goes back to a commit with no parent, so there is no change to review. */
  isOldest: boolean;
}

type Ask = (...args: string[]) => Promise<Buffer>;

/** Traces each fix, by `git blame`, to the commits that wrote the lines of source that it changed. */
export async function fixedBugs(session: Session, { root, named, grep, most }: FixChoices): Promise<History> {
  const git = gitWith(session.environment().shell);
  const place = await git(resolve(session.cwd, root), ["rev-parse", "--show-toplevel", "--show-prefix"]).catch(
    (error) => {
      throw new UsageError(`A backtest needs a git repository. Name one with --root. ${messageOf(error)}`);
    },
  );
  const [repository = "", folder = ""] = line(place).split("\n");
  const ask: Ask = (...args) => git(repository, args, { variables: configVariables(SETTINGS) });
  const paths = ["--", ...pathspecOf(folder)];

  const history: History = { bugs: [], untraced: [] };
  const seen = new Set<string>();
  for (const commit of await fixCommits(ask, named, grep, paths)) {
    if (named.length === 0 && history.bugs.length === most) break;
    const blamed = commit.parent ? await blamedLines(ask, commit.parent, commit.fix, paths) : [];
    const lines = blamed.filter(({ isOldest }) => !isOldest).map(({ isOldest, text, ...fixed }) => fixed);
    const { fix, subject } = commit;
    // A backport has its fix's subject and changes the same code, and is not another bug.
    const keys = blamed.map(({ text }) => `${subject}\n${text}`);
    if (named.length === 0 && keys.some((key) => seen.has(key))) continue;
    for (const key of keys) seen.add(key);
    if (lines.length > 0) {
      const introduced = line(
        await ask("rev-list", "--date-order", "-1", ...new Set(lines.map((at) => at.commit)), "--"),
      );
      history.bugs.push({ fix, subject, introduced, lines });
    } else {
      const reason =
        blamed.length > 0 ? "its lines are as old as the clone's history" : "it changes no existing line of source";
      history.untraced.push({ fix, subject, reason });
    }
  }
  return history;
}

async function fixCommits(
  ask: Ask,
  named: readonly string[],
  grep: string,
  paths: string[],
): Promise<Array<FixCommit & { parent?: string }>> {
  const ids: string[] = [];
  for (const name of named) {
    const id = await ask("rev-parse", "--verify", "--end-of-options", `${name}^{commit}`).catch(() => {
      throw new UsageError(`No commit is named ${name}.`);
    });
    ids.push(line(id));
  }
  const which =
    ids.length > 0
      ? ["--no-walk=unsorted", ...ids, "--"]
      : ["--no-merges", "--date-order", "-i", "-E", `--grep=${grep}`, "HEAD", ...paths];
  const listed = await ask("rev-list", "--no-commit-header", "--format=%H%x00%P%x00%s", ...which).catch((error) => {
    throw error instanceof GitError ? new UsageError(`The fixes could not be listed: ${error.detail}`) : error;
  });
  const rows = line(listed).split("\n").filter(Boolean);
  return rows.map((row) => {
    const [fix = "", parents = "", subject = ""] = row.split("\0");
    return { fix, subject, parent: parents.split(" ")[0] };
  });
}

async function blamedLines(ask: Ask, parent: string, fix: string, paths: string[]): Promise<BlamedLine[]> {
  const fields = namesIn(await ask("diff-tree", "-r", "-z", "-M", "--diff-filter=MR", parent, fix, ...paths));
  const found: BlamedLine[] = [];
  while (fields.length > 0) {
    const [mode = "", , before = "", after = "", status = ""] = String(fields.shift()).slice(1).split(" ");
    const was = decodeName(String(fields.splice(0, status.startsWith("R") ? 2 : 1)[0]));
    if (!mode.startsWith("100") || !isSource(was) || isGenerated(was) || isTestPath(was)) continue;

    const plain = ["--no-ext-diff", "--no-textconv", "--no-color", "--inter-hunk-context=0"];
    const patch = (await ask("diff", ...plain, "-w", "-U0", before, after)).toString();
    const ranges = [...patch.matchAll(/^@@ -(\d+)(?:,(\d+))? /gm)].flatMap(([, start, count = "1"]) =>
      count === "0" ? [] : `-L${start},+${count}`,
    );
    if (ranges.length === 0) continue;
    const blame = await ask("blame", "--line-porcelain", "--no-textconv", "-w", "-M", ...ranges, parent, "--", was);
    for (const [, commit = "", number, headers = "", text = ""] of blame.toString().matchAll(BLAMED)) {
      const path = unquoted(/^filename (.*)$/m.exec(headers)?.[1] ?? was);
      if (!NO_CODE.test(text))
        found.push({ commit, path, line: Number(number), text: text.trim(), isOldest: /^boundary$/m.test(headers) });
    }
  }
  return found;
}

/** Git quotes a name that holds a quote, a backslash or a control character. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  return name.slice(1, -1).replace(/\\([0-7]{3}|.)/g, (_, code: string) => {
    const named = "abtnvfr".indexOf(code);
    if (code.length === 1 && named < 0) return code;
    return String.fromCharCode(named < 0 ? Number.parseInt(code, 8) : 7 + named);
  });
}
