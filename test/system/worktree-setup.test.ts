import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { registryLogins, withoutLogins } from "../../dist/lib/system/packages/logins.js";
import { copyIncluded } from "../../dist/lib/system/worktree-include.js";
import { isDependencyFile, planSetup } from "../../dist/lib/system/worktree-setup.js";
import { commitAll, git } from "../support/folders.js";
import { scratch } from "../support/stack.js";

function folderWith(files: Record<string, string>): string {
  const folder = scratch("setup");
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** Planning only looks for the programs, so empty files do. Nothing here is fetched. */
function plan(files, { home = {}, variables = {}, root = ".", ...request } = {}) {
  const programs = ["npm", "pnpm", "yarn", "uv", "poetry", "cargo", "go"].map((name) => `bin/${name}`);
  const HOME = folderWith({ ...Object.fromEntries(programs.map((name) => [name, ""])), ...home });
  for (const name of programs) chmodSync(join(HOME, name), 0o755);
  const repository = folderWith(files);
  commitAll(repository);
  writeFileSync(join(repository, ".npmrc"), "registry=https://uncommitted.example\n");
  const env = { HOME, PATH: `${HOME}/bin:${process.env.PATH}`, ...variables };
  return planSetup({ repository, folder: join(repository, root), commit: "HEAD", env, ...request });
}

test("each ecosystem's nearest lock file is recognised, and an example's is not", async () => {
  const files = { "pnpm-lock.yaml": "", "package-lock.json": "", "api/uv.lock": "", "api/requirements.txt": "" };
  expect((await plan(files, { root: "api" })).command).toBe(
    "(cd .. && pnpm install --frozen-lockfile) && uv sync --frozen",
  );
  expect(
    (await plan({ "my app/yarn.lock": "__metadata:\n", "docs/requirements.txt": "", "cli/go.sum": "" })).command,
  ).toBe("(cd ./cli && go mod download) && (cd './my app' && yarn install --immutable)");
  expect(await plan({ "package.json": "{}", "examples/package-lock.json": "" })).toBeUndefined();
  const names = ["a/package.json", "requirements/dev.txt", "Cargo.lock", "node_modules/a/package.json", "notes.txt"];
  expect(names.filter(isDependencyFile)).toEqual(names.slice(0, 3));
});

test("a package.json with no lock file is installed by npm, unless it is another manager's", async () => {
  const manifest = (more = {}, tape = "^5") => JSON.stringify({ devDependencies: { tape }, ...more });
  expect(await plan({ "package.json": manifest() })).toMatchObject({
    command: "npm install --no-package-lock --no-audit --no-fund",
    hosts: expect.arrayContaining(["registry.npmjs.org"]),
  });
  const member = { "yarn.lock": "", "app/package.json": manifest() };
  expect((await plan(member, { root: "app" })).command).toBe("(cd .. && yarn install --frozen-lockfile)");
  expect(await plan({ "package.json": manifest({ packageManager: "pnpm@9.1.0" }) })).toBeUndefined();
  expect(await plan({ "package.json": manifest({}, "workspace:*") })).toBeUndefined();
});

test("a lock file that cannot be installed is named", async () => {
  const notices: string[] = [];
  expect(await plan({ "Cargo.lock": "" }, { sandbox: "docker", notice: (text) => notices.push(text) })).toBeUndefined();
  expect(notices).toEqual(["Containers have no network, so the packages of Cargo.lock are not installed."]);
});

test("hosts come from the user's settings and the commit's downloads, and a mirror replaces the default", async () => {
  const lock = '{ "resolved": "https://cdn.example/a.tgz", "funding": { "url": "https://sponsor.example" } }';
  const { hosts } = await plan(
    {
      "package-lock.json": lock,
      ".npmrc": "@team:registry=https://team.example:8443/\n",
      "Cargo.lock": 'source = "registry+https://github.com/rust-lang/crates.io-index"\n',
      "go.sum": "",
      "test/fixtures/package-lock.json": lock.replace("cdn", "fixture"),
    },
    {
      home: { ".npmrc": "registry=https://npm.example/\n; registry=https://old.example\nproxy=http://proxy.example\n" },
      variables: { GOPROXY: "https://me:hunter22@go.example,direct" },
    },
  );
  expect(hosts.filter((host) => /example|github|crates|golang/.test(host))).toEqual([
    "cdn.example",
    "go.example",
    "index.crates.io",
    "npm.example",
    "static.crates.io",
    "team.example:8443",
  ]);
});

test("a typed pip install gets a virtual environment, unless it has chosen its own place", async () => {
  const commandOf = async (command) => (await plan({ "a.py": "" }, { command })).command;
  expect(await commandOf("pip install -e .")).toBe("python3 -m venv .venv && pip install -e .");
  expect(await commandOf("uv venv && uv pip install -e .")).toBe("uv venv && uv pip install -e .");
});

test("each tool's login is found for its registry, and is gone from the settings that a set-up sees", () => {
  const files = {
    ".npmrc": `//a.example/:_authToken=\${A}\n//b.example/npm/:username=me\n//b.example/npm/:_password=${btoa("hidden-b")}\n`,
    ".yarnrc.yml": 'npmScopes:\n  team:\n    npmRegistryServer: "https://c.example"\n    npmAuthToken: hidden-c\n',
    ".config/pip/pip.conf":
      "[global]\nindex-url = https://me:hidden%2Fd@d.example/simple\nextra-index-url = https://e.example/ours/simple\n",
    ".cargo/config.toml": '[registries.our-own]\nindex = "sparse+https://f.example/"\ntoken = "hidden-f"\n',
    ".bundle/config": 'BUNDLE_G__EXAMPLE: "me:hidden-g"\nBUNDLE_JOBS: "4"\n',
    ".bunfig.toml": '[install]\nregistry = { url = "https://h.example", token = "hidden-h" }\n',
  };
  const HOME = folderWith({
    ...files,
    ".netrc": "machine e.example login me password hidden-e\nmachine code.example password x",
  });
  const basic = (password) => `Basic ${btoa(`me:${password}`)}`;
  const logins = registryLogins({ HOME, A: "hidden-a" }).filter(({ url }) => url.includes(".example"));
  expect(Object.fromEntries(logins.map(({ url, authorization }) => [url, authorization]))).toEqual({
    "https://a.example/": "Bearer hidden-a",
    "https://b.example/npm/": basic("hidden-b"),
    "https://c.example": "Bearer hidden-c",
    "https://d.example/simple": basic("hidden/d"),
    "https://e.example/ours/simple": basic("hidden-e"),
    "https://f.example/": "hidden-f",
    "https://g.example": basic("hidden-g"),
  });
  const shown = Object.values(files).map(withoutLogins).join("");
  expect(shown).not.toMatch(new RegExp(`hidden|${btoa("hidden-b")}`));
  expect(shown).toContain("index-url = https://d.example/simple");
});

test(".worktreeinclude copies only ignored files, once, and never through a link", async () => {
  const repository = folderWith({ ".gitignore": "*.local\n", ".worktreeinclude": "*.local\n!skip.local\nloose.txt\n" });
  commitAll(repository);
  const [worktree, outside] = [join(folderWith({}), "tree"), folderWith({})];
  git(repository, "worktree", "add", "-q", "--detach", worktree);
  mkdirSync(join(repository, "linked"));
  for (const name of ["é.local", "skip.local", "loose.txt", "linked/a.local"])
    writeFileSync(join(repository, name), "theirs");
  symlinkSync(outside, join(worktree, "linked"));

  const names = [Buffer.from("é.local").toString("latin1")];
  expect(await copyIncluded(repository, worktree, process.env)).toEqual(names);
  expect(readFileSync(join(worktree, "é.local"), "utf8")).toBe("theirs");
  writeFileSync(join(worktree, "é.local"), "edited");
  expect(await copyIncluded(repository, worktree, process.env)).toEqual(names);
  expect(readFileSync(join(worktree, "é.local"), "utf8")).toBe("edited");
  expect([readdirSync(outside), existsSync(join(worktree, "loose.txt"))]).toEqual([[], false]);
});
