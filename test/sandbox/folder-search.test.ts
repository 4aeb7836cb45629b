import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { searchFolder } from "../../dist/activities/sandbox/folder-search.js";
import { scratch } from "../support/stack.js";

test("secrets are found in a folder named target, unless a build writes it", async ({ onTestFinished }) => {
  const top = scratch("search");
  onTestFinished(() => rmSync(top, { recursive: true }));
  for (const path of ["deploy/target/prod.env", "app/Cargo.toml", "app/target/test.pem"]) {
    mkdirSync(dirname(join(top, path)), { recursive: true });
    writeFileSync(join(top, path), "");
  }
  expect((await searchFolder(top, new AbortController().signal)).named).toEqual([join(top, "deploy/target/prod.env")]);
});
