import type { Run, RunView } from "#engine";
import {
  ancestorsOf,
  firstFew,
  formatCost,
  formatDuration,
  hasEnded,
  isActive,
  isRoot,
  OPEN,
  plural,
  printable,
} from "#engine";
import { lastTurn } from "../../../lib/client/begin.js";
import type { Outlast } from "../../../lib/client/index.js";
import { clientOf } from "../../../lib/client/kinds.js";
import { view } from "../../../lib/client/resolve.js";
import type { Store } from "../../../lib/store/store.js";
import { screensOf } from "../../kinds.js";
import { commonFacts } from "../../render/run.js";
import { label } from "../../render/text.js";
import { noteOf, redBaseText } from "../../work/board.js";
import { countIn, linesChanged } from "../../work/wording.js";
import { findingCard } from "./cards.js";
import { roundFigures } from "./fleet.js";
import { limitOf, needsOf, takesMessages } from "./needs.js";
import { causeOf, rowOf, rowsOf } from "./rows.js";
import { ACTIONS, type RunScreen } from "./schemas.js";
import { sweepFigures } from "./sweep.js";

const MAX_CHILDREN = 50;

export async function runScreen(outlast: Outlast, store: Store, stored: Run): Promise<RunScreen> {
  const run = await view(store, stored);
  const { id, kind, answer, tasks = [] } = run;
  const latest = await lastTurn(store.runs, stored);
  const below = await store.runs.below(id, clientOf(stored).hasManyChildren ? OPEN : undefined);
  const isTask = (child: Run): boolean => tasks.some((task) => task.run === child.id);
  const children = below.filter((child) => ancestorsOf(child.id)[0] === id && !isTask(child));
  const since = stored.kind === "scan" && (await store.journal.setupOf(stored)).since;
  const figures = kind === "sweep" ? sweepFigures(run) : { progress: null, charts: [], tables: [], notes: [] };
  return {
    ...rowOf(run, stored),
    ...figures,
    notes: [
      ...figures.notes,
      ...[
        redBaseText(run) ?? [],
        coverageNote(run) ?? [],
        since ? "A scan of one change keeps its findings to itself." : [],
      ].flat(),
    ],
    facts: factsOf(run),
    cause: causeOf(stored) || null,
    limit: limitOf(stored),
    answer: answer && !screensOf(run).callsModel ? printable(answer) : null,
    ...(await actionsOf(outlast, store, stored, run, latest.id === id)),
    branch: run.branch ?? run.workspace?.branch ?? null,
    revision: JSON.stringify([
      run.status,
      run.files_changed.length,
      stored.total_calls,
      tasks.map(({ commit }) => commit),
    ]),
    parent: ancestorsOf(id)[0] ?? null,
    earlier_turn: isRoot(id) ? run.follows : null,
    later_turn: latest.id === id ? null : latest.id,
    needs: await needsOf(store, run),
    plan: run.plan?.items.map(({ text, status }) => ({ text: label(text, 300), status })) ?? [],
    children: await rowsOf(store, children.slice(-MAX_CHILDREN)),
    more_children: Math.max(0, children.length - MAX_CHILDREN),
    tasks: tasks.map((task) => ({
      ...{ id: task.id, run: task.run, state: task.state, title: label(task.title, 200) },
      note:
        task.commit || (task.state === "pending" && noteOf(run, task) === task.title)
          ? ""
          : label(noteOf(run, task), 300),
      figures: [
        task.commit?.slice(0, 7),
        task.diffstat?.files && linesChanged(task.diffstat),
        task.attempts > 1 && plural(task.attempts, "attempt"),
        task.cost_usd && formatCost(task.cost_usd),
      ]
        .filter(Boolean)
        .join(" · "),
    })),
    rounds: kind === "fleet" ? await roundFigures(store, id) : [],
    findings: await findingsOf(outlast, run),
  };
}

/** A list of findings must not pass for all that there are. */
function coverageNote({ coverage }: RunView): string | undefined {
  const unread = coverage?.incomplete.map(({ path }) => label(path)) ?? [];
  return unread.length > 0
    ? `${plural(unread.length, "file")} could not be reviewed: ${firstFew(unread, 10, ", ")}.`
    : undefined;
}

function factsOf(run: RunView): RunScreen["facts"] {
  const facts = [
    [
      "Model",
      run.agents ? [...new Set(run.agents.map((agent) => agent.label))].join(", ") : run.cells ? "" : run.model,
    ],
    ["Strategy", run.strategy ?? ""],
    ["Branch", run.branch ?? run.workspace?.branch ?? ""],
    ["Worked for", formatDuration(run.active_ms)],
    // The browser knows the reader's time zone, and the server does not.
    ...commonFacts(run).filter(([name]) => name !== "Started"),
    ["Waits for", run.outage ? `its provider: ${run.outage.cause}` : ""],
  ];
  return facts.flatMap(([name = "", value]) => (value ? [[name, label(value, 300)] as [string, string]] : []));
}

async function actionsOf(
  { changes }: Outlast,
  store: Store,
  stored: Run,
  run: RunView,
  isLatest: boolean,
): Promise<Pick<RunScreen, "actions" | "fate">> {
  const lineage = await store.runs.lineage(run.id);
  const hasFiles = run.files_changed.length > 0;
  const hasCommits = countIn(run, "landed") > 0 || run.proved === true;
  const isWorktree = isRoot(run.id) && run.workspace?.branch !== undefined && hasFiles;
  const isUndoable = hasFiles && hasEnded(run) && !lineage.some((each) => clientOf(each).adviceInPlaceOf);
  const undone = isUndoable && (await changes.redo(run.id, { dryRun: true, partial: true }).catch(() => undefined));
  const isUndone = Boolean(undone && undone.restored.length > 0);
  const isMerged = run.merged_into !== undefined;
  const offered: Record<RunScreen["actions"][number], boolean> = {
    send: takesMessages(stored) && isLatest,
    reply: run.kind === "turn" && isRoot(run.id) && hasEnded(run) && !run.blocked && isLatest,
    pause: isActive(run),
    resume:
      !isActive(run) && run.status !== "completed" && isLatest && !clientOf(lineage.at(-1) ?? stored).neverResumed,
    stop: !hasEnded(run),
    diff: hasFiles || hasCommits,
    undo: isUndoable && !isUndone,
    redo: isUndone,
    merge: !isMerged && (hasCommits || (isWorktree && hasEnded(run))),
  };
  return {
    actions: ACTIONS.filter((action) => offered[action]),
    fate: isMerged ? "merged" : isUndone ? "undone" : null,
  };
}

/** A scan's findings, each as it stands now, since it may have been dismissed or fixed since. */
async function findingsOf({ scans }: Outlast, run: RunView): Promise<RunScreen["findings"]> {
  const { repository, scope } = run;
  if (!repository || !scope || !run.findings?.length) return [];
  const standing = (await scans.findings({ all: true })).filter((finding) => finding.repository === repository);
  return run.findings.map((finding) => {
    const now = standing.find(({ fingerprint }) => fingerprint === finding.fingerprint);
    return findingCard(now ?? { ...finding, repository, branch: scope.branch });
  });
}
