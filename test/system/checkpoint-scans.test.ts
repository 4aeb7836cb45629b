import {
  chmodSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execaSync } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { bytesIn } from "../../dist/lib/store/space.js";
import { CheckpointRepo, checkpointRepoPath } from "../../dist/lib/system/checkpoints/repo.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { onPath } from "../../dist/lib/system/programs.js";
import { commitAll, contents, git } from "../support/folders.js";

/** A root with that many files, whose checkpoints use a `git` that logs its calls. */
function project(files) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "outlast-scans-")));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [root, log] = [join(folder, "root"), join(folder, "log")];
  const write = (name, text, mode = 0o644) => {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text, { mode });
  };
  for (let n = 0; n < files; n++) write(`src/${n % 10}/${n}.txt`, `File ${n}.\n${"Some text.\n".repeat(20)}`);
  write("../bin/git", `#!/bin/sh\necho "$5" >> ${log}\nexec ${onPath("git", process.env)} "$@"\n`, 0o755);
  const home = locateHome({ OUTLAST_HOME: join(folder, "home") });
  const repo = new CheckpointRepo(home, root, { PATH: `${folder}/bin:${process.env.PATH}`, HOME: folder });
  const hides = (path) => path.endsWith(".env");
  return {
    root,
    repo,
    write,
    shadow: checkpointRepoPath(home, root),
    sh: (command) => execaSync("sh", ["-ec", command], { cwd: root }),
    scan: (from) => repo.snapshot("run", hides, { from, policy: "test" }),
    /** By a scanner that remembers nothing, in a home of its own. */
    async scanAfresh() {
      const other = locateHome({ OUTLAST_HOME: mkdtempSync(join(folder, "fresh-")) });
      return new CheckpointRepo(other, root, { PATH: process.env.PATH, HOME: folder }).snapshot("run", hides);
    },
    async gitCallsOf(work) {
      writeFileSync(log, "");
      await work();
      return readFileSync(log, "utf8").split("\n").slice(0, -1);
    },
    async copyOf(snapshot) {
      const copy = mkdtempSync(join(folder, "copy-"));
      await repo.write(await repo.entries(snapshot), copy);
      return contents(copy);
    },
  };
}

const workingFiles = (root) =>
  Object.fromEntries(Object.entries(contents(root)).filter(([name]) => !name.startsWith(".git/")));

/** Commands, each with the files that it changes. */
const COMMANDS = [
  ["echo a > src/0/0.txt", ["src/0/0.txt"]],
  ["cp -p src/0/0.txt ../was; echo b > src/0/0.txt; touch -r ../was src/0/0.txt", ["src/0/0.txt"]],
  ["cp -p src/1/1.txt ../was; tr F f < ../was > src/1/1.txt; touch -r ../was src/1/1.txt", ["src/1/1.txt"]],
  ["chmod 600 src/2/2.txt; chmod +x src/3/3.txt", ["src/2/2.txt", "src/3/3.txt"]],
  ["mkdir -p a/b; echo 1 | tee a/b/c a.b a0 a/x.log .env; mkfifo a/pipe", ["a.b", "a/b/c", "a0"]],
  ["echo 2 > a/b/c; rm a/pipe", ["a/b/c"]],
  ["rm -r a/b a0; echo 1 > a/b; mkdir a0; ln -s ../a a0/link", ["a/b", "a/b/c", "a0", "a0/link"]],
  ["echo a.b >> .gitignore; echo 2 > a.b", [".gitignore"]],
  ["git add -f a/x.log", []],
  ["echo 2 > a/x.log", ["a/x.log"]],
  ["echo b >> .git/info/exclude; echo 2 > a/b", []],
  ["git init -q in; echo own > in/.gitignore; echo 1 | tee in/own in/kept", ["in/.gitignore", "in/kept"]],
  ["mv src/4/4.txt ../was; mv src/5/5.txt src/4/4.txt; mv ../was src/5/5.txt", ["src/4/4.txt", "src/5/5.txt"]],
  ["rm src/6/6.txt", ["src/6/6.txt"]],
];

for (const [files, unchanged] of [
  [20, []],
  [1100, ["diff-files"]],
]) {
  test(`scans of ${files} files miss no change, and start git only where it is needed`, async () => {
    const { root, repo, write, shadow, sh, scan, scanAfresh, gitCallsOf } = project(files);
    write(".gitignore", "*.log\n");
    commitAll(root);
    // Git is trusted with a file only once its last change is over two seconds old.
    await sleep(files > 20 ? 2100 : 50);
    await scan();
    let last = await scan();
    expect(await gitCallsOf(async () => expect(await scan(last)).toEqual(last))).toEqual(unchanged);

    for (const [command, expected] of COMMANDS) {
      sh(command);
      const next = await scan(last);
      const changed = (await repo.compare(last, next)).files.map(({ name }) => name);
      expect(changed.sort(), command).toEqual(expected);
      last = next;
    }
    expect((await scanAfresh()).tree).toBe(last.tree);

    const edit = async () => {
      const before = await repo.beforeEdit("run", "src/7/new/file");
      write("src/7/new/file", "new\n", 0o600);
      expect(await repo.compare(before, await repo.afterEdit("run", before, "src/7/new/file"))).toMatchObject({
        files: [{ name: "src/7/new/file", before: null, after: { permissions: 0o600 } }],
        folders: [{ name: "src/7/new/", before: null }],
      });
    };
    expect(await gitCallsOf(edit)).toEqual([]);
    expect((await repo.beforeEdit("run")).tree).toBe((await scan()).tree);
    expect(await repo.beforeEdit("run", "SRC/7/7.txt")).toBeUndefined();

    // Another process takes the change into the index that both share.
    sh("for file in src/8/*; do echo changed > $file; done");
    await repo.snapshot("other", () => false);
    expect((await scan()).tree).toBe((await scanAfresh()).tree);
    git(shadow, "--git-dir=.", "fsck", "--strict");
  });
}

test("of two agents' edits that overlap, the checkpoint of the one that ends last holds both", async () => {
  const { root, repo, write, scan, copyOf } = project(2);
  await scan();
  const [first, second] = [await repo.beforeEdit("run", "a"), await repo.beforeEdit("run", "b")];
  write("a", "a\n");
  write("b", "b\n");
  await repo.afterEdit("run", second, "b");
  expect(await copyOf(await repo.afterEdit("run", first, "a"))).toEqual(workingFiles(root));
});

test("packed checkpoints are as small as the repository, and outlive it with every byte", async () => {
  const { root, repo, write, shadow, sh, scan, copyOf } = project(300);
  write(".gitattributes", "*.crlf text\n*.big filter=pointer\n");
  write("a.crlf", "a\r\n");
  write("a.big", "content\n", 0o600);
  symlinkSync("a.big", join(root, "link"));
  git(root, "init", "-q");
  git(root, "config", "filter.pointer.clean", "touch ../filtered; echo pointer");
  commitAll(root);
  git(root, "gc", "-q");
  git(root, "update-index", "--assume-unchanged", "src/1/1.txt");
  rmSync(join(root, "../filtered"));
  write("src/1/1.txt", "unseen by git\n");

  const states = [[await scan(), workingFiles(root)]];
  for (let n = 0; n < 10; n++) {
    write(`src/${n}/${n}.txt`, `Edit ${n}.\n`);
    states.push([await scan(), workingFiles(root)]);
  }
  await repo.pack("run");
  expect(readdirSync(join(shadow, "objects"))).toEqual(expect.not.arrayContaining([expect.stringMatching(/^..$/)]));
  expect(bytesIn(shadow)).toBeLessThan(1.5 * bytesIn(join(root, ".git")));
  expect(readdirSync(dirname(root))).not.toContain("filtered");

  sh("chmod -R u+w .git; for file in .git/objects/pack/*; do : > $file; done; rm -r .git");
  git(shadow, "--git-dir=.", "gc", "-q", "--prune=now");
  for (const [snapshot, files] of [states[0], states[5], states[10]]) expect(await copyOf(snapshot)).toEqual(files);
});

test("a repository with a damaged object is checkpointed from its files", async () => {
  const { root, scan, copyOf } = project(100);
  commitAll(root);
  const object = join(root, ".git/objects", git(root, "rev-parse", "HEAD:src/0/0.txt").replace(/^../, "$&/"));
  chmodSync(object, 0o644);
  writeFileSync(object, "");
  expect(await copyOf(await scan())).toEqual(workingFiles(root));
});
