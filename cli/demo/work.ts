import { join } from "node:path";
import { execa } from "execa";
import { plural } from "#engine";
import type { RunEvent, RunView } from "../../lib/client/index.js";
import { WorkScreen } from "../work/screen.js";
import { type Demo, type DemoContext, wentWrong } from "./play.js";
import { FILES, GATE, SCRIPT, TASKS } from "./work-project.js";

/** Three tasks land on a branch, and the worker is killed while one of them is being merged. */
export const workDemo: Demo = { project: { name: "stats", files: FILES, script: SCRIPT }, play };

async function play(demo: DemoContext): Promise<RunView> {
  const { out, paint, scratch } = demo;
  const print = (line: string): void => void out.write(`${line}\n`);
  const before = await checkoutState(demo);
  // Its commands would name a run that is about to be thrown away.
  const screen = new WorkScreen(out, { skipNextSteps: true });
  const { run, events, interrupted } = await runAndKill(demo, screen).finally(() => screen.close());

  const { branch = "", tasks = [] } = run;
  if (run.status !== "completed") throw wentWrong(`the run is ${run.status}`);
  if (!interrupted || !events.some((event) => event.type === "recovered" && event.run === interrupted))
    throw wentWrong("no merge was cut off and taken over");
  if (!events.some((event) => event.type === "task_moved" && event.changes.problem?.code === "conflict"))
    throw wentWrong("no task had a conflict");
  const commits = (await scratch.git("rev-list", `main..${branch}`)).trim().split("\n");
  if (commits.length !== TASKS.length || !tasks.every(({ commit }) => commit && commits.includes(commit)))
    throw wentWrong(`${branch} does not have one commit for each task`);
  if ((await checkoutState(demo)) !== before) throw wentWrong("the checkout has changed");

  print(`The log of ${branch}, with \`${GATE}\` run again on each commit:`);
  const verdicts = await Promise.all(commits.map((commit) => isGreen(demo, commit)));
  for (const [index, commit] of commits.entries()) {
    const subject = (await scratch.git("log", "-1", "--format=%h %s", commit)).trim();
    print(`  ${verdicts[index] ? paint("green", "green") : paint("red", "red  ")}  ${subject}`);
  }
  if (verdicts.includes(false)) throw wentWrong("a commit fails its gate");
  print(
    `\n${paint("bold", `${plural(tasks.length, "task")}, a conflict and a crash: one green commit for each task.`)}`,
  );
  print(paint("dim", 'Next, with a model\'s key: outlast work TODO.md --gate "npm test"'));
  return run;
}

/** `interrupted` is the run of the task whose merge was cut off. */
async function runAndKill(
  { outlast, scratch, paint, sandbox, over }: DemoContext,
  screen: WorkScreen,
): Promise<{ run: RunView; events: RunEvent[]; interrupted?: string }> {
  const model = `script/${scratch.script}`;
  let run = await outlast.work.start({ id: "demo", tasks: TASKS, gate: GATE, model, sandbox });
  const events: RunEvent[] = [];
  let interrupted: string | undefined;
  for await (const update of outlast.runs.follow(run.id, { signal: over.signal, tree: true })) {
    screen.show(update);
    events.push(...update.events);
    run = update.run;
    if (run.status === "waiting") break;
    const { tasks = [] } = run;
    // The branch has a commit by then, so there is something to lose.
    const merging = tasks.some(({ commit }) => commit) && tasks.find(({ phase }) => phase === "gate");
    const worker = !interrupted && merging && outlast.service.status().worker;
    if (!worker || !merging.run) continue;
    process.kill(worker.pid, "SIGKILL");
    // On a busy machine it may have landed meanwhile. The next task's merge is then cut off too.
    const isCutOff = !(await outlast.runs.get(run.id)).tasks?.find(({ id }) => id === merging.id)?.commit;
    if (isCutOff) interrupted = merging.run;
    screen.print(
      paint(
        "red",
        `! kill -9 ${worker.pid}: the worker dies ${isCutOff ? "while merging" : "after merging"} ${merging.id}`,
      ),
    );
  }
  return { run, events, interrupted };
}

async function checkoutState({ scratch }: DemoContext): Promise<string> {
  return scratch.git("status", "--porcelain=v2", "--branch");
}

/** In a clone, so that nothing but the commit's own files can help it pass. */
async function isGreen({ scratch, over }: DemoContext, commit: string): Promise<boolean> {
  const cwd = join(scratch.folder, commit);
  await scratch.git("clone", "--quiet", "--no-checkout", ".", cwd);
  await scratch.git("-C", cwd, "checkout", "--quiet", commit);
  const { failed } = await execa(process.execPath, GATE.split(" ").slice(1), { cwd, reject: false, extendEnv: false });
  over.signal.throwIfAborted();
  return !failed;
}
