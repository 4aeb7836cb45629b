import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../support/stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

test.skipIf(NO_TMUX)("a fleet is set up, saved, run and asked about in the app", async ({ stack }) => {
  const config = join(stack.home, "config.toml");
  mkdirSync(stack.home, { recursive: true });
  writeFileSync(config, '\ufeff# Mine.\r\nmax_cost = 5\r\n[fleet]\r\nweb = false # Offline.\r\nmax_wall = "5m"\r\n');
  stack.env.EDITOR = "echo ANTHROPIC_API_KEY=sk-typed-in-an-editor >>";
  const user = await terminal(stack, ["app"], { columns: 80, rows: 24 });
  await user.shows("Nothing needs you.");
  await user.press("4");
  await user.shows(/Ready · blackboard · 5 agents.*Web +off/s);

  await user.press("5", "-", "a", "Enter");
  await user.shows(/mock@local:42 +× 2.*sonnet +× 1 +✗ .* needs a key/s);
  await user.press("4", "s");
  await user.shows("A fleet cannot start yet.");
  await user.click("6 Keys");
  await user.shows(/✗ ANTHROPIC_API_KEY +needed +not set/);
  await user.press("e");
  await user.shows(/✓ ANTHROPIC_API_KEY +needed +\//);
  expect(await user.screen()).not.toContain("sk-typed");
  expect(statSync(join(stack.home, ".env")).mode & 0o777).toBe(0o600);

  await user.press("5", "x", "Up", "+", "4", "Down", "Enter", "C-u", "2", "Enter", "End", "Up", "Enter", "C-u");
  await user.enter("lots");
  await user.shows('must be auto or a positive number of dollars, not "lots"');
  await user.press("C-c", "Down", "Enter", "d");
  await user.shows("Saved in");
  expect(readFileSync(config, "utf8")).toMatch(/# Mine\..*max_cost = 5.*web = false # Offline\./s);
  expect(stack.outlast.settings.saved()).toEqual({
    banner: false,
    fleet: { web: false, maxWall: "5m", fleet: "mock@local:42*3,mock@local:41*2", options: { rounds: 2 } },
  });

  await user.enter("/help");
  await user.shows("Commands act on a run.");
  await user.press("C-u");
  await user.enter("2 rivers: 長江と黄河, which is longer?");
  await user.shows(/Committed 42 by quorum, with 3 of 5.*completed/s);
  expect(await stack.outlast.runs.get("last")).toMatchObject({
    question: "2 rivers: 長江と黄河, which is longer?",
    options: { rounds: 2 },
  });
  await user.press("C-g", "C-o");
  await user.shows(/a0 │ ✓ read_board.*✓ post_claim.*following a0/s);
  expect(await user.screen()).not.toMatch(/a[1-4] │/);
  await user.press("C-o", "C-t");
  await user.tmux("resize-window", "-x", "160", "-y", "50");
  await user.press("C-b");
  await user.shows(/Agents ─{60}.*Board.*a3 mock@local:41 → 41.*■■■ 3 for 42/s);
  await user.tmux("resize-window", "-x", "40", "-y", "24");
  await user.shows(/^╭─ Rounds [^╮]*╮$/m);

  await user.enter("/forgetful");
  await user.shows("There is no command /forgetful");
  await user.press("C-u");
  await user.enter("proposes");
  await expect.poll(async () => (await stack.outlast.followUps.list("last"))[0]?.status).toBe("completed");
  await user.shows(/completed.*Ask about this run/s);
  await user.press("1", "q");
  await user.shows("[exit 0]");
});
