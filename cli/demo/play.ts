import { mkdirSync } from "node:fs";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, type SandboxMode, type Variables } from "#engine";
import { Outlast, OutlastError, type RunEvent, type RunView } from "../../lib/client/index.js";
import { gitWith } from "../../lib/system/git.js";
import { missingSupport } from "../../lib/system/sandbox-support.js";
import { INTERRUPTED } from "../exit-codes.js";
import { onOutputLost } from "../outputs.js";
import { runLine } from "../render/run.js";
import { type Paint, paintFor } from "../render/text.js";
import { TurnScreen } from "../turn/screen.js";
import { FILES, SCRIPT, STARTS_LOG, TASK } from "./project.js";

interface DemoOptions {
  env: Variables;
  out: NodeJS.WriteStream;
  keep: boolean;
}

interface DemoContext {
  outlast: Outlast;
  scratch: Scratch;
  screen: TurnScreen;
  paint: Paint;
  over: AbortController;
}

export async function playDemo({ env, out, keep }: DemoOptions): Promise<RunView> {
  const over = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => over.abort());
  onOutputLost(() => over.abort());
  const scratch = new Scratch(await mkdtemp(join(tmpdir(), "outlast-demo-")));
  const outlast = new Outlast({
    cwd: scratch.repository,
    env: {
      ...env,
      PATH: [dirname(process.execPath), env.PATH].join(delimiter),
      OUTLAST_HOME: join(scratch.folder, "home"),
      // For a demo that is killed before it can stop its service.
      OUTLAST_IDLE_SECONDS: "30",
    },
  });
  const screen = new TurnScreen(out);
  const paint = paintFor(out);

  try {
    await scratch.create();
    screen.print("The model in this demo is scripted. The tools, the repository, Temporal and the crash are real.");
    screen.print(paint("dim", "Starting a Temporal server and a worker for a scratch repository…\n"));
    const obstacle = await missingSupport(env, [scratch.repository]);
    if (obstacle) screen.print(`The demo's own scripted commands run with --sandbox process, because ${obstacle}\n`);
    return await runDemo({ outlast, scratch, screen, paint, over }, obstacle ? "process" : "auto");
  } catch (error) {
    if (!(error instanceof Error && error.name === "AbortError")) throw error;
    process.exitCode = INTERRUPTED;
    return await outlast.runs.stop("last");
  } finally {
    over.abort();
    screen.close();
    await outlast.service.stop();
    await outlast.close();
    if (keep) screen.print(`Kept. Look with: cd ${scratch.repository} && outlast logs last --full --cfg ../home`);
    else await rm(scratch.folder, { recursive: true, force: true });
  }
}

async function runDemo(demo: DemoContext, sandbox: SandboxMode): Promise<RunView> {
  const { outlast, scratch, screen, paint, over } = demo;
  let run = await outlast.runs.start(TASK, { model: `script/${scratch.script}`, approve: "auto", sandbox });
  // If the kill never happens, the check for a recovery below fails.
  killWorkerInSecondTest(demo).catch(() => undefined);

  const events: RunEvent[] = [];
  for await (const update of outlast.runs.follow(run.id, { signal: over.signal })) {
    // One event at a time, so that the diff comes right under its edit.
    for (const event of update.events) {
      screen.show({ ...update, events: [event], draft: undefined, output: [] });
      if (event.type !== "result" || event.tool !== "replace_text") continue;
      for (const line of await scratch.changedLines())
        screen.print(paint(line[0] === "+" ? "green" : "red", `  ${line}`));
    }
    events.push(...update.events);
    run = update.run;
  }

  const lastTest = events.findLast((event) => event.type === "result");
  const survived = events.some((event) => event.type === "recovered") && (await scratch.testStarts()) === 2;
  if (run.status !== "completed" || lastTest?.error !== false || !survived)
    throw new OutlastError("The demo did not go as it should. Run it with --keep to look, and try `outlast doctor`.");

  screen.print(`${runLine(run, paint)}\n`);
  screen.print(paint("bold", "The run outlasted its worker."));
  screen.print("The test ran on through the crash and the new worker collected its result, so it ran only once.");
  screen.print(paint("dim", 'Next, set a key such as ANTHROPIC_API_KEY and try: outlast run "Fix the failing test"'));
  return run;
}

async function killWorkerInSecondTest({ outlast, scratch, screen, paint, over }: DemoContext): Promise<void> {
  while ((await scratch.testStarts()) < 2) await sleep(25, undefined, { signal: over.signal });
  const { worker } = outlast.service.status();
  if (!worker) return;
  process.kill(worker.pid, "SIGKILL");
  screen.print(
    `\n${paint("red", `! kill -9 ${worker.pid}: the demo has killed the worker in the middle of the test`)}\n`,
  );
}

/** The demo's repository and its model's script, in a folder that is thrown away. */
class Scratch {
  readonly repository: string;
  readonly script: string;

  constructor(readonly folder: string) {
    this.repository = join(folder, "median");
    this.script = join(folder, "script.json");
    mkdirSync(this.repository);
  }

  async create(): Promise<void> {
    await writeFile(this.script, JSON.stringify(SCRIPT));
    for (const [name, text] of Object.entries(FILES)) await writeFile(join(this.repository, name), text);
    await this.git("init", "--quiet");
    await this.git("add", "--all");
    await this.git("-c", "user.name=Demo", "-c", "user.email=demo@example.com", "commit", "--message", "Add median");
  }

  async changedLines(): Promise<string[]> {
    return (await this.git("diff")).split("\n").filter((line) => /^[-+] /.test(line));
  }

  async testStarts(): Promise<number> {
    const log = await readFile(join(this.repository, STARTS_LOG), "utf8").catch(() => "");
    return log.split("\n").length - 1;
  }

  /** Without the user's settings, which may sign commits or run hooks. */
  private git(...args: string[]): Promise<string> {
    const git = gitWith({ PATH: process.env.PATH });
    return git(this.repository, args, { variables: { GIT_CONFIG_NOSYSTEM: "1" } }).then(String, (error) => {
      throw codeOf(error) === "ENOENT" ? new OutlastError("The demo needs git. Install it, then try again.") : error;
    });
  }
}
