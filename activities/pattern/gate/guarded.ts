import { readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ACCEPT_TEST_CHANGES, clip, firstFew, type Journaled, type RunEvent } from "#engine";
import type { Gate, GateResult, GateVerdict } from "../../../lib/kinds/pattern/model.js";
import { hashOf } from "../../../lib/store/blobs.js";
import { keyFor, pathFor } from "../../../lib/system/checkpoints/history.js";
import { stampOf } from "../../../lib/system/project-files.js";
import type { Attempt } from "../../runtime/attempt.js";
import { notify } from "../../runtime/notify.js";
import { canMount } from "../../sandbox/confinement.js";
import type { ToolContext } from "../../tools/tool.js";
import { requestFor } from "../../turn/approval.js";
import { contextFor } from "../../turn/call-tool.js";
import { changesSince, diffTestChanges, type TestChanges } from "./changes.js";
import { runGateCommand } from "./command.js";
import { copyPathPrefix, copyWithOriginals } from "./copy.js";
import { inheritRecord } from "./inherit-record.js";
import { patchesOf } from "./patches.js";
import { gateScripts, readTextFile, recordTests } from "./record.js";

const MAX_FILES_SHOWN = 50;
const MAX_FAILURE_LENGTH = 1500;

export interface GateOutcome {
  verdict: GateVerdict;
  output: string;
  /** It is green with changed tests, and with the originals too. */
  changedTests?: true;
  /** It is red with the originals, but only once in two runs. */
  flaky?: true;
}

/**
 * Runs a gate that an agent cannot pass by changing its tests, its configuration or an installed package.
 * Any kind of run can take this step, with a new `key` each time. It may be repeated, and must be asked again after a
 * wake while it gives `waiting`.
 * Without the `originals` to compare with, the run's first such step records them, so it must come before any agent's work.
 * To compare the same run of the gate with other originals, give that comparison its own `name`.
 */
export async function runGuardedGate(
  attempt: Attempt,
  key: string,
  gate: Gate,
  originals?: RunEvent<"tests_recorded">,
  name = key,
): Promise<GateOutcome | "waiting"> {
  const { store, run } = attempt;
  const call = `tests-${name}`;
  if (run.approval?.call === call) return "waiting";
  const context = contextFor(attempt, call, undefined, []);
  if (!originals) await inheritRecord(context, gate);
  const { roots: record, from } = originals ?? (await recordTests(context, gate));
  const decisions = await store.journal.all(run.id, "approval_decided");
  const answer = decisions.findLast((decision) => decision.call === call);
  const { ok, output } = await runGateCommand(attempt, key, gate);
  if (!ok) return { verdict: "red", output };
  // A task, which brings its originals, is set up again before its gate if anything that was installed has changed.
  const patches = originals ? [] : await patchesOf(context);
  // No agent has worked, so the gate has just run on the files as they were.
  if (run.children === 0 && !from && patches.length === 0) return { verdict: "green", output };

  const changes = await changesSince(context, gate, record);
  const { files, obstacles } = changes;
  const states = [
    ...files.map((change) => [keyFor(change), change.state]),
    ...patches.map((patch) => [keyFor(patch), stampOf(patch.root, patch.name)]),
  ];
  // Where the files are unknown, an answer covers this step alone.
  const digest = hashOf(JSON.stringify([states, obstacles.length > 0 && [obstacles, name]])).slice(0, 16);
  if (answer && answer.digest !== digest) return { verdict: "outdated", output };
  if (states.length + obstacles.length === 0) return { verdict: "green", output };
  if (decisions.some((decision) => decision.approved && decision.digest === digest))
    return { verdict: "accepted", output };

  if (!canMount(context)) obstacles.push(...absolutePathObstacles(context, gate));
  const withOriginals = (suffix = ""): Promise<GateResult> =>
    runWithOriginals(attempt, context, `${name}-${digest}${suffix}`, gate, changes);
  // There is no copy of a package as it was.
  const original = obstacles.length + patches.length > 0 ? undefined : await withOriginals();
  if (original && !original.ok && gate.rechecks && (await withOriginals("-again")).ok)
    return { verdict: "red", output: original.output, flaky: true };
  const paths = files.map((change) => context.roots.shown(pathFor(change)));
  if (original?.ok) {
    const text = `The gate also passes with these files as they were: ${firstFew(paths, MAX_FILES_SHOWN, ", ")}.`;
    await attempt.notice(`tests-changed:${digest}`, attempt.redact(text));
    return { verdict: "green", output, changedTests: true };
  }

  const patched = patches.map((patch) => context.roots.shown(pathFor(patch)));
  const finding = attempt.redact(describeChanges(paths, patched, obstacles));
  const refusal = decisions.findLast((decision) => decision.digest === digest && isCurrent(decision, attempt, call));
  const { approve, unattended } = run.spec;
  if (refusal || unattended || approve === "off" || approve === "none") {
    const why = refusal && !refusal.unattended ? "The user refused that." : "Nobody was there to accept that.";
    const note = refusal?.unattended ? undefined : refusal?.note;
    const remedy = patched.length > 0 ? "Remove those packages and install them again" : "Put them back as they were";
    const advice = `${why} ${note ?? `${remedy}, and fix the code.`}`;
    const failure = original && `With them as they were:\n${original.output}`;
    return { verdict: "weakened", output: [finding, advice, failure].filter(Boolean).join("\n") };
  }

  const failure = original && `With them as they were:\n${clip(original.output, MAX_FAILURE_LENGTH)}`;
  const whole = [finding, attempt.redact(await diffTestChanges(context, files)), failure].filter(Boolean).join("\n\n");
  const args = {
    files: [...patched, ...paths].slice(0, MAX_FILES_SHOWN),
    ...(patched.length > 0 && { patched: true }),
  };
  const request = await requestFor(attempt, { call, tool: ACCEPT_TEST_CHANGES, args, preview: whole, digest });
  if (await store.journal.find(run.id, "approval_decided", call, digest)) return "waiting";
  const asked = await store.journal.decide(run.id, (now) =>
    now.stopping || now.status_changes !== run.status_changes ? [] : [{ type: "approval_requested", ...request }],
  );
  if (asked.added.length > 0) await notify(store, asked.run);
  return "waiting";
}

/** A refusal stands until the run is resumed, so that one diff is not asked about after every attempt. */
function isCurrent(decision: Journaled<"approval_decided">, { run }: Attempt, call: string): boolean {
  return decision.call === call || decision.at >= run.resumed_at;
}

function describeChanges(paths: string[], patched: string[], obstacles: string[]): string {
  const changed = `changes to its tests or its configuration: ${firstFew(paths, MAX_FILES_SHOWN, ", ")}.`;
  if (patched.length > 0) {
    const edited = `The gate passes with edits to installed packages, which no other checkout has: ${firstFew(patched, MAX_FILES_SHOWN, ", ")}.`;
    return [edited, ...(paths.length > 0 ? [`There are also ${changed}`] : []), ...obstacles].join(" ");
  }
  if (obstacles.length === 0) return `The gate passes only with ${changed}`;
  const passes = paths.length > 0 ? `The gate passes with ${changed}` : "The gate passes.";
  return `${passes} It could not be run with its tests as they were. ${obstacles.join(" ")}`;
}

/** Where the copy has a path of its own, a gate that names the project's would test the changed files once more. */
function absolutePathObstacles(context: ToolContext, gate: Gate): string[] {
  const { roots } = context;
  const scripts = [...gateScripts(context, gate), join(roots.first, "package.json"), join(roots.first, "Makefile")];
  const texts = [gate.command, ...scripts.map((path) => readTextFile(path) ?? "")];
  const spellings = (root: string): string[] =>
    ["~", "$HOME", roots.userHome].map((home) => root.replace(`${roots.userHome}/`, () => `${home}/`));
  return roots.all
    .filter((root) => spellings(root).some((path) => texts.some((text) => text.includes(path))))
    .map(
      (root) => `The gate names ${root} by its whole path, and only the Linux and Docker sandboxes can redirect that.`,
    );
}

/** Tries without the new tests, which may need changed helpers, then with them, since the gate may need them. */
async function runWithOriginals(
  attempt: Attempt,
  context: ToolContext,
  key: string,
  gate: Gate,
  { files, newTests }: TestChanges,
): Promise<GateResult> {
  const run = (name: string, omitted: TestChanges["newTests"]): Promise<GateResult> =>
    runGateCommand(attempt, `${key}-${name}`, gate, () => copyWithOriginals(context, gate.command, files, omitted));
  const alone = await run("original", newTests);
  const withNew = alone.ok || newTests.length === 0 ? alone : await run("with-new", []);
  await removeCopies(context);
  return withNew.ok ? withNew : alone;
}

/** Whatever cannot be removed here is removed later with the run's scratch folder. */
async function removeCopies(context: ToolContext): Promise<void> {
  const prefix = copyPathPrefix(context);
  const paths = readdirSync(dirname(prefix)).map((name) => join(dirname(prefix), name));
  for (const path of paths.filter((path) => path.startsWith(prefix)))
    await rm(path, { recursive: true, force: true }).catch(() => undefined);
}
