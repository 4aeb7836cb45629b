import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { overStdio } from "../support/mcp.js";
import { startRegistry } from "../support/registry.js";
import { NO_SANDBOX, test } from "../support/stack.js";
import { agents, GATE, repository, work } from "../support/work.js";

const TASKS = { input: JSON.stringify([{ id: "a", task: "Do a." }]) };
const MANIFEST = { name: "app", dependencies: { greet: "1.0.0" } };
const lockWith = (entry: object) =>
  JSON.stringify({ lockfileVersion: 3, packages: { "": MANIFEST, "node_modules/greet": entry } });
const npmFiles = (entry: object) => ({
  "package.json": JSON.stringify(MANIFEST),
  "package-lock.json": lockWith(entry),
});

function userNpmrc(stack, text: string) {
  const path = join(stack.env.HOME, ".npmrc");
  mkdirSync(stack.env.HOME, { recursive: true });
  writeFileSync(path, `fetch-retries=0\n${text}\n`);
  onTestFinished(() => rmSync(path));
}

test("the set-up gets no host from a commit that the user has not taken into their checkout", async ({ stack }) => {
  const start = () => startRegistry(stack.outside);
  const [usual, own, added] = [await start(), await start(), await start()];
  userNpmrc(stack, `registry=${usual.url}/`);
  const git = repository(stack, npmFiles(own.publishNpm("greet", "")));
  git("switch", "-qc", "outlast/earlier");
  stack.writeFile("package-lock.json", `${lockWith(added.publishNpm("greet", ""))}\n{"resolved": "${own.url}/b.tgz"}`);
  git("commit", "-qam", "With no trailer");
  const plan = async (...flags: string[]) => {
    const { stdout, stderr } = await stack.cli("work", "-", "--gate", GATE, "--dry-run", "--json", ...flags, TASKS);
    return { hosts: JSON.parse(stdout).setup_hosts, advice: /pass (.*)\./.exec(stderr)?.[1] };
  };
  const hostsOf = (...registries) => registries.map(({ host }) => host).sort();
  expect((await plan()).hosts).toEqual([usual.host]);

  git("switch", "-q", "main");
  const withheld = { hosts: hostsOf(usual, own), advice: `--allow-host '${added.host}'` };
  expect(await plan("--branch", "outlast/earlier")).toEqual(withheld);
  expect(await plan("--base", git("rev-parse", "outlast/earlier"), "--setup", "make")).toEqual(withheld);
  expect((await plan("--base", "outlast/earlier", "--allow-host", added.host)).advice).toBeUndefined();

  git("merge", "-q", "outlast/earlier");
  expect(await plan()).toEqual({ hosts: hostsOf(usual, own, added), advice: undefined });
});

test.skipIf(NO_SANDBOX)("a lock file that an MCP client could have committed gives no host", async ({ stack }) => {
  const [usual, added] = [await startRegistry(stack.outside), await startRegistry(stack.outside)];
  userNpmrc(stack, `registry=${usual.url}/`);
  repository(stack, npmFiles(added.publishNpm("greet", "")));
  agents(stack, {});
  const { call } = await overStdio(stack, "--write", "--model", "local/m");

  const { id } = await call("start_work", { tasks: [{ task: "Do a." }], gate: GATE });

  expect(await stack.outlast.runs.wait(id)).toMatchObject({
    status: "failed",
    cause: expect.stringContaining(added.host),
  });
  expect(added.requests).toEqual([]);
});

test.skipIf(NO_SANDBOX)(
  "a repeated set-up has the login for the user's downloads, and not for those that the agent locked",
  async ({ stack }) => {
    const registry = await startRegistry(stack.outside, { authorization: "Bearer kept-7c1d90ab55e2" });
    userNpmrc(stack, `registry=${registry.url}/npm/\n//${registry.host}/npm/:_authToken=kept-7c1d90ab55e2`);
    repository(stack, npmFiles(registry.publishNpm("greet", "")));
    agents(stack, { "Do a.": [`echo '${lockWith(registry.publishNpm("private", ""))}' > package-lock.json`] });

    const run = await work(stack, [{ id: "a", task: "Do a." }], { maxIter: 1 });

    expect(run.tasks[0].state).toBe("failed");
    expect(Object.fromEntries(registry.requests.map(({ path, signed }) => [path, signed]))).toEqual({
      "/greet/-/greet-1.0.0.tgz": true,
      "/private/-/private-1.0.0.tgz": false,
    });
  },
);

test("in containers, a lock file is named and passed over", async ({ stack }) => {
  repository(stack, npmFiles({}));
  const flags = ["work", "-", "--gate", GATE, "--dry-run", "--json"];
  for (const { stdout, stderr } of [
    await stack.cli(...flags, "--sandbox", "docker", TASKS),
    await stack.cli(...flags, { ...TASKS, env: { OUTLAST_SANDBOX: "docker" } }),
  ]) {
    expect(JSON.parse(stdout).setup).toBeNull();
    expect(stderr).toContain("Containers have no network, so the packages of package-lock.json are not installed.");
  }
});

test.skipIf(NO_SANDBOX)("a branch that a task's agent makes stays out of the user's repository", async ({ stack }) => {
  const git = repository(stack);
  agents(stack, { "Do a.": [["git switch -c fix && touch a && git add a && git commit -qm A", "touch b"]] });

  const run = await work(stack, [{ id: "a", task: "Do a." }]);

  expect(run.status).toBe("completed");
  expect(git("branch", "--format=%(refname:short)")).toBe(`main\n${run.branch}`);
  expect(git("diff", "--name-only", "main", run.branch)).toBe("a\nb");
  expect(JSON.stringify(stack.model.requests)).toContain("see refs/heads/fix. Leave your work in the files");
});
