import { join } from "node:path";
import { activeMs, harnessOf, hasEnded, keptTotal, messageOf, type NextStep, OPEN, type Run } from "#engine";
import type { TrialSetup } from "../../lib/kinds/trial/model.js";
import { AGENT, TEST_SCRIPT, type TestOutcome, type TrialActivities } from "../../lib/kinds/trial/model.js";
import { readFolder } from "../../lib/system/folder-archive.js";
import { type Attempt, asActivity, halt, type KindWorker } from "../runtime/attempt.js";
import { type Child, mustWait, spawn, waitForStops } from "../runtime/children.js";
import { runUserCommand } from "../runtime/user-command.js";
import { endCommands } from "../sandbox/commands.js";
import { shell } from "../sandbox/execute.js";
import { wasCutOff } from "../turn/cut-off.js";
import { addTests, makeFolder, removeFolder } from "./folder.js";

export const trial: KindWorker<"trial"> = {
  activities: (dependencies): TrialActivities => ({ advanceTrial: asActivity(dependencies, "trial", advance) }),
  turnHooks: ({ fork_points }) => fork_points && { beforeModel: saveForkPoint },
  async cleanUp(store, run) {
    if (run.stopping) await waitForStops(store, run, OPEN);
    if (run.stopping || hasEnded(run)) await removeFolder(store, run);
  },
};

async function advance(attempt: Attempt<"trial">): Promise<NextStep> {
  const { store, run, lineage } = attempt;
  const setup = await store.journal.setupOf(run);
  const { agent } = setup;
  if (run.children === 0) await makeFolder(store, run, setup.files);
  if (agent) {
    const { children, start } = await spawn(store, run.id, AGENT, async () => [turnOf(run, agent)]);
    const [turn] = children;
    if (!turn || mustWait(lineage, children)) return { next: "wait", start };
    // Nothing may change the files under the tests.
    await endCommands(store.home, turn.id);
    // Another harness's failure says nothing of its cause, which may well be the provider.
    const isBroken = turn.status === "failed" && harnessOf(turn.spec) !== undefined;
    if (turn.status === "stopped" || isBroken || (await wasCutOff(attempt, turn)))
      return halt(store, run, { status: "failed", why: turn.why ?? undefined });
  }
  const test = await runTests(attempt, setup);
  const verdict = test.passed ? "The tests pass." : `The tests fail.\n${test.output}`;
  return halt(store, run, { status: "completed", answer: verdict, result: { test } });
}

function turnOf({ spec: own, title }: Run, { spec, start }: NonNullable<TrialSetup["agent"]>): Child {
  const child = { name: AGENT, title, spec: { ...own, ...spec } };
  return "follows" in start ? { ...child, task: "", forks: start.follows } : { ...child, task: start.instruction };
}

async function runTests(attempt: Attempt<"trial">, { tests, test_timeout_ms }: TrialSetup): Promise<TestOutcome> {
  const { store, run } = attempt;
  const {
    ok,
    exitCode,
    printed: output,
  } = await runUserCommand(attempt, {
    name: "test",
    key: "hidden",
    command: TEST_SCRIPT,
    timeoutMs: test_timeout_ms,
    repeatable: true,
    async relocate() {
      const path = await addTests(store, run, tests);
      // A shell runs a script that has no `#!` line itself.
      const argv = [...shell('"$0"'), join(path, TEST_SCRIPT)];
      return { argv, cwd: String(run.spec.roots[0]), mounts: [{ path, source: path, writes: true }] };
    },
  });
  return { passed: ok, timed_out: exitCode === undefined, exit_code: exitCode ?? null, output };
}

/** Just before the model is asked, so that a fork's first request is the one that this turn is about to make. */
async function saveForkPoint({ store, run }: Attempt): Promise<void> {
  const { fork_points, roots } = run.spec;
  const key = String(run.steps);
  if (fork_points?.run !== run.id || !fork_points.steps.includes(run.steps)) return;
  if (await store.journal.find(run.id, "fork_point", key)) return;
  const saved = await readFolder(String(roots[0]), { times: true }).then(
    async (entries) => ({ files: await store.blobs.put(run.id, JSON.stringify(entries)) }),
    (error: unknown) => ({ problem: messageOf(error) }),
  );
  const spent = { so_far: keptTotal(run), steps: run.total_steps, ms: activeMs(run, Date.now()) };
  await store.journal.append(run.id, { type: "fork_point", key, ...saved, ...spent });
}
