import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { configVariables, line } from "../../dist/lib/system/git.js";
import { commitTree, gitAsUser } from "../../dist/lib/system/git-user.js";

function emptyRepository() {
  const folder = mkdtempSync(join(tmpdir(), "outlast-git-user-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: "1" };
  execFileSync("git", ["init", "--quiet"], { cwd: folder, env });
  return { folder, env };
}

test("the settings of the user, of a layer and of a call all apply, the later over the earlier", async () => {
  const { folder, env } = emptyRepository();
  const setting = (name: string) =>
    configVariables([
      [`test.${name}`, "set"],
      ["test.last", name],
    ]);
  const git = gitAsUser({ ...env, ...setting("user") }, setting("layer"));
  const read = (name: string) => git(folder, ["config", `test.${name}`], { variables: setting("call") }).then(line);
  expect(await Promise.all(["user", "layer", "call", "last"].map(read))).toEqual(["set", "set", "set", "call"]);
});

test.for([
  [{ "user.name": "Ada", "user.email": "ada@example.com" }, "Ada ada@example.com"],
  [{ "user.useConfigOnly": "true" }, "Outlast outlast@localhost"],
] as const)("with the settings %j, a commit is by %s", async ([settings, who]) => {
  const { folder, env } = emptyRepository();
  const git = gitAsUser({ ...env, ...configVariables(Object.entries(settings)) });
  const tree = line(await git(folder, ["write-tree"]));
  const commit = await commitTree(git, folder, { tree, parents: [], message: "Be\0gin" });
  const shown = await git(folder, ["log", "--format=%an %ae, %cn %ce: %s", commit]);
  expect(line(shown)).toBe(`${who}, ${who}: Begin`);
});
