import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Repo } from "../support/graph-repo.js";
import { age, HOUR, mirrorOf, removeSchedules } from "../support/schedules.js";
import { test, tool } from "../support/stack.js";

test("two repositories each have a schedule of one name", async ({ stack }) => {
  const [a, b, other] = [Repo.create().dir, Repo.create().dir, Repo.create().dir];
  const deep = join(b, "src", "deep");
  mkdirSync(deep, { recursive: true });
  const { schedules, notes } = stack.outlast;
  const cli = (cwd, ...args) => stack.cli(...args, { cwd });
  const texts = async (options) => (await notes.list({ schedule: "nightly", ...options })).map(({ text }) => text);
  const cron = "0 3 1 1 *";

  await schedules.add("nightly", { cron, remind: "Of A", roots: [a] });
  expect((await cli(b, "schedule", "pause", "nightly")).stdout).toBe(`nightly of ${a} is paused.`);
  await schedules.resume("nightly");
  expect(await cli(b, "schedule", "rm", "nightly")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(a),
  });

  await cli(b, "schedule", "add", "nightly", "--cron", cron, "--remind", "Of B");
  await expect(schedules.add("nightly", { cron, remind: "x", roots: [deep] })).rejects.toThrow(`already in ${b}`);
  await expect(schedules.get("nightly")).rejects.toThrow(`--root:\n  ${[a, b].sort().join("\n  ")}`);
  await expect(schedules.get("nightly", { root: other })).rejects.toThrow(`${other} has no schedule nightly`);
  const listed = (await cli(other, "schedule", "ls")).stdout;
  for (const root of [a, b]) expect(listed).toMatch(new RegExp(`^nightly .* ${root} `, "m"));

  // Both fire at one instant, by which beats are named.
  for (const root of [a, b]) await age(stack, "nightly", 367 * 24 * HOUR, root);
  await schedules.tick();
  await expect.poll(() => notes.list()).toHaveLength(2);
  expect((await cli(deep, "schedule", "trigger", "nightly")).stdout).toBe("Of B");
  expect([await texts({ root: a }), await texts({ root: deep })]).toEqual([["Of A"], ["Of B", "Of B"]]);
  expect((await cli(deep, "notes", "nightly")).stdout).not.toContain("Of A");
  await expect(texts()).rejects.toThrow("Choose one with --root");

  const [{ run }] = await notes.list({ root: b });
  const key = run.replace(/-\d{4}-.*/, "");
  for (const name of ["nightly", key]) await expect.poll(() => mirrorOf(stack, name)).toBeDefined();
  const calls = [tool("list_watches"), tool("cancel_watch", { watch_id: "nightly" })];
  const { results } = await stack.calls(calls, { roots: [deep] });
  expect(results[0].text).toMatch(/^nightly \(remind: Of B\)[^\n]*$/);
  expect(await schedules.list()).toMatchObject([{ repository: a }]);
  await expect.poll(() => mirrorOf(stack, key)).toBeUndefined();
  expect([await texts(), await texts({ root: b })]).toEqual([["Of A"], ["Of B", "Of B"]]);

  await schedules.add("nightly", { every: "1s", remind: "Again", roots: [b] });
  // Only the ids that Temporal makes have no milliseconds.
  await expect.poll(async () => (await notes.list({ root: b })).some(({ run }) => /:\d\dZ$/.test(run))).toBe(true);
  rmSync(a, { recursive: true });
  expect((await cli(b, "schedule", "rm", "nightly", "--root", a)).stdout).toBe(`Removed nightly of ${a}.`);
  expect(await schedules.list()).toMatchObject([{ repository: b }]);
  await removeSchedules(stack);
});
