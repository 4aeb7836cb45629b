import { dirname, join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { succeeds, type Variables } from "#engine";
import { configVariables, decodeName, foldersFromTop, isCheckoutTop, namesIn } from "../git.js";
import { gitDirAt } from "../git-dirs.js";
import { foldersOf, keyOfFile } from "./names.js";
import type { GitDirectory } from "./objects.js";

/** The user's global rules can be in any file, so they are not watched, but read again after this long. */
const MAX_AGE_MS = 60_000;
/** A program that keeps making files must not keep a scan from ending. */
const MAX_LISTINGS_PER_SCAN = 3;
const CLOCK_TICK_MS = 10;

let lastListing = 0;

/** The names that git ignores in a root, or in a repository inside it. Git is asked only when they may have changed. */
export class IgnoredNames {
  /** Identifies the names, among those of all instances. */
  listing = 0;
  private names = new Set<string>();
  private listedAt = 0;
  private listings = 0;
  private rules: string | undefined;
  private readonly folder: string;

  constructor(
    root: string,
    private readonly prefix: string,
  ) {
    this.folder = resolve(root, decodeName(prefix));
  }

  has(name: string): boolean {
    return this.names.has(name);
  }

  /** Begins a scan. */
  async refresh(directory: GitDirectory, force: boolean): Promise<void> {
    const rules = this.outerRules();
    const isCurrent = rules !== undefined && rules === this.rules && Date.now() - this.listedAt < MAX_AGE_MS;
    this.listings = 0;
    this.rules = rules;
    if (force || !isCurrent) await this.list(directory);
  }

  /** For a folder that gained a name, or whose `.gitignore` changed, at that time. */
  async cover(directory: GitDirectory, changedAt: number): Promise<void> {
    if (this.listings > 0 && changedAt < this.listedAt - CLOCK_TICK_MS) return;
    if (this.listings < MAX_LISTINGS_PER_SCAN) await this.list(directory);
    else this.rules = undefined;
  }

  /** Identifies the rules that are not in the folder's own `.gitignore` files. The index is one: nothing in it is ignored. */
  private outerRules(): string | undefined {
    const [top = this.folder, ...inner] = foldersFromTop(this.folder);
    const own = gitDirAt(top);
    const common = own === join(top, ".git") ? [] : ["../../info/exclude"];
    const keys = [
      ...["index", "config", "info/exclude", ...common].map((name) => join(own, name)),
      ...inner.map((folder) => join(dirname(folder), ".gitignore")),
    ].map(keyOfFile);
    return keys.includes(undefined) ? undefined : String(keys);
  }

  private async list(directory: GitDirectory): Promise<void> {
    this.listings++;
    this.listedAt = Date.now();
    const names = await ignoredIn(directory, this.folder);
    // Git also names a folder that merely holds nothing but ignored files. A new file there would count.
    const parents = new Set(names.flatMap(foldersOf));
    const found = new Set(names.filter((name) => !parents.has(name)).map((name) => this.prefix + name));
    if (!isDeepStrictEqual(found, this.names)) [this.names, this.listing] = [found, ++lastListing];
  }
}

/** The user's repository decides what is ignored, unless there is none or it ignores the whole folder. */
async function ignoredIn(directory: GitDirectory, folder: string): Promise<string[]> {
  const git = directory.userGit;
  // Names are compared with the disk's, so git must not respell their accents.
  const asOnDisk = configVariables([["core.precomposeUnicode", "false"]]);
  const listWith = (variables: Variables): Promise<string[]> =>
    git(folder, ["ls-files", "-z", "--others", "--exclude-standard", "--ignored", "--directory"], {
      variables: { ...variables, ...asOnDisk },
    }).then(namesIn);
  const blank = { GIT_DIR: directory.folder, GIT_WORK_TREE: folder, GIT_INDEX_FILE: directory.path("no-index") };
  if (isCheckoutTop(folder)) return listWith({}).catch(() => listWith(blank));
  const isTheirs =
    foldersFromTop(folder).length > 1 &&
    (await succeeds(git(folder, ["rev-parse", "--show-toplevel"]))) &&
    !(await succeeds(git(folder, ["check-ignore", "--quiet", "."])));
  return listWith(isTheirs ? {} : blank);
}
