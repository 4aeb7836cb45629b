import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Roots } from "../../dist/activities/tools/files/roots.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { scratch } from "../support/stack.js";

test("a protected folder is closed under every spelling that macOS takes for it", ({ onTestFinished }) => {
  const folder = scratch("spellings");
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const user = join(folder, "zoë");
  mkdirSync(join(user, ".local/state/outlast"), { recursive: true });
  // As /tmp and /var are there.
  const HOME = join(folder, "link");
  symlinkSync(user, HOME);
  const roots = new Roots({ roots: [user], cwd: user, read_outside: true }, locateHome({ HOME }), HOME);

  const closed = [
    "~/.local/state/Outlast/environments/run.json",
    "~/.LOCAL/ſhare/outlast/signing.key.old",
    "~/.config/Outlast/MCP.json",
    "~/.SSH/config",
    join(folder, "ZOË/.cache/outlast/x").normalize("NFD"),
    `/System/Volumes/Data${user}/.local/state/outlast/x`,
    `/System/Volumes/Data${user}/.aws/config`,
  ];
  for (const path of closed) expect(() => roots.readable(path), path).toThrow("closed to you");
  expect(() => roots.writable("~/.config/OUTLAST/extensions/x.ts")).toThrow("Outlast's configuration");
  expect(roots.writable("~/.local/state/Outlasting/x")).toBe(join(user, ".local/state/Outlasting/x"));
});
