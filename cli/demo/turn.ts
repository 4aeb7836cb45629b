import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { RunEvent, RunView } from "../../lib/client/index.js";
import { runLine } from "../render/run.js";
import { TurnScreen } from "../turn/screen.js";
import { type Demo, type DemoContext, wentWrong } from "./play.js";
import type { Scratch } from "./scratch.js";
import { FILES, SCRIPT, STARTS_LOG, TASK } from "./turn-project.js";

/** One agent fixes a test, and its worker is killed while the test runs. */
export const turnDemo: Demo = {
  project: { name: "median", files: FILES, script: SCRIPT },
  async play(demo) {
    const screen = new TurnScreen(demo.out);
    return play(demo, screen).finally(() => screen.close());
  },
};

async function play(demo: DemoContext, screen: TurnScreen): Promise<RunView> {
  const { outlast, scratch, paint, over, sandbox } = demo;
  let run = await outlast.runs.start(TASK, { model: `script/${scratch.script}`, approve: "auto", sandbox });
  // If the kill never happens, the check for a recovery below fails.
  killWorkerInSecondTest(demo, screen).catch(() => undefined);

  const events: RunEvent[] = [];
  for await (const update of outlast.runs.follow(run.id, { signal: over.signal })) {
    // One event at a time, so that the diff comes right under its edit.
    for (const event of update.events) {
      screen.show({ ...update, events: [event], draft: undefined, output: [] });
      if (event.type !== "result" || event.tool !== "replace_text") continue;
      for (const line of await changedLines(scratch))
        screen.print(paint(line[0] === "+" ? "green" : "red", `  ${line}`));
    }
    events.push(...update.events);
    run = update.run;
  }

  const lastTest = events.findLast((event) => event.type === "result");
  const survived = events.some((event) => event.type === "recovered") && (await testStarts(scratch)) === 2;
  if (run.status !== "completed" || lastTest?.error !== false || !survived)
    throw wentWrong("the test did not pass once across a new worker");

  screen.print(`${runLine(run, paint)}\n`);
  screen.print(paint("bold", "The run outlasted its worker."));
  screen.print("The test ran on through the crash and the new worker collected its result, so it ran only once.");
  screen.print(paint("dim", 'Next, set a key such as ANTHROPIC_API_KEY and try: outlast run "Fix the failing test"'));
  return run;
}

async function killWorkerInSecondTest(
  { outlast, scratch, paint, over }: DemoContext,
  screen: TurnScreen,
): Promise<void> {
  while ((await testStarts(scratch)) < 2) await sleep(25, undefined, { signal: over.signal });
  const { worker } = outlast.service.status();
  if (!worker) return;
  process.kill(worker.pid, "SIGKILL");
  screen.print(
    `\n${paint("red", `! kill -9 ${worker.pid}: the demo has killed the worker in the middle of the test`)}\n`,
  );
}

async function changedLines(scratch: Scratch): Promise<string[]> {
  return (await scratch.git("diff")).split("\n").filter((line) => /^[-+] /.test(line));
}

async function testStarts({ repository }: Scratch): Promise<number> {
  const log = await readFile(join(repository, STARTS_LOG), "utf8").catch(() => "");
  return log.split("\n").length - 1;
}
