import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";

test("linking a built clone into a project does not build it again, and linking from inside it does", async () => {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "outlast-link-")));
  onTestFinished(() => rmSync(top, { recursive: true, force: true }));
  const files = {
    "clone/package.json": '{"name":"c","version":"1.0.0","type":"module","scripts":{"prepare":"node prepare.js"}}',
    "clone/build.js": 'import fs from "node:fs"; fs.writeFileSync("rebuilt", "");',
    "clone/dist/build.json": "{}",
    "project/package.json": "{}",
  };
  for (const folder of ["clone/lib", "clone/dist", "clone/node_modules", "project", "prefix/lib"])
    mkdirSync(join(top, folder), { recursive: true });
  for (const [path, text] of Object.entries(files)) writeFileSync(join(top, path), text);
  cpSync("scripts/prepare.js", join(top, "clone/prepare.js"));
  const env = { PATH: process.env.PATH, HOME: top, npm_config_prefix: join(top, "prefix") };
  const link = (folder: string, ...names: string[]) =>
    execa("npm", ["link", "--offline", "--no-audit", ...names], { cwd: join(top, folder), env, extendEnv: false });
  const rebuilt = join(top, "clone/rebuilt");

  await link("clone");
  expect(existsSync(rebuilt)).toBe(true);
  rmSync(rebuilt);
  await link("project", "c");

  expect(existsSync(join(top, "project/node_modules/c/package.json"))).toBe(true);
  expect(existsSync(rebuilt)).toBe(false);
});
