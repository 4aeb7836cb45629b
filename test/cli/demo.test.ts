import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { allowOverlap, expect } from "../support/overlap.js";
import { test } from "../support/stack.js";

allowOverlap();

function startDemo(stack, env = {}) {
  const TMPDIR = join(stack.outside, "tmp");
  mkdirSync(TMPDIR);
  const leftovers = async () => [
    ...readdirSync(TMPDIR),
    ...(await execa("ps", ["-eww", "-o", "args="])).stdout.split("\n").filter((line) => line.includes(TMPDIR)),
  ];
  return { demo: stack.cli("demo", { env: { TMPDIR, ...env } }), leftovers };
}

test.concurrent("the demo fixes a test across a killed worker, with no key, and leaves nothing behind", async ({
  fresh,
}) => {
  const { demo, leftovers } = startDemo(fresh);
  const { exitCode, stdout } = await demo;

  const story = [
    "is scripted",
    "✗ run_shell",
    "\\+ +const sorted .*a - b",
    "kill -9 \\d+",
    "a new worker has taken over",
    "✓ run_shell",
    "completed",
    "ran only once",
  ];
  expect(stdout).toMatch(new RegExp(story.join(".*"), "s"));
  expect(exitCode).toBe(0);
  await expect.poll(leftovers).toEqual([]);
  expect(await fresh.outlast.runs.list()).toEqual([]);
});

test.concurrent("Ctrl-C ends the demo and clears up", async ({ fresh }) => {
  const { demo, leftovers } = startDemo(fresh);
  demo.stdout.on("data", (text) => String(text).includes("I'll run the test") && demo.kill("SIGINT"));

  expect((await demo).exitCode).toBe(130);
  await expect.poll(leftovers).toEqual([]);
});

test.concurrent("a reader that goes away, as `head` does, ends the demo and clears up", async ({ fresh }) => {
  const { demo, leftovers } = startDemo(fresh);
  demo.stdout.once("data", () => demo.stdout.destroy());

  expect((await demo).stderr).toBe("");
  await expect.poll(leftovers).toEqual([]);
});

test.concurrent("without git, the demo says so in one line", async ({ fresh }) => {
  const { demo, leftovers } = startDemo(fresh, { PATH: fresh.dir });

  expect(await demo).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/^outlast: The demo needs git.*$/) });
  expect(await leftovers()).toEqual([]);
});
