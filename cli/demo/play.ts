import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import type { SandboxMode, Variables } from "#engine";
import { Outlast, OutlastError, type RunView } from "../../lib/client/index.js";
import { missingSupport } from "../../lib/system/sandbox-support.js";
import { INTERRUPTED } from "../exit-codes.js";
import { onOutputLost } from "../outputs.js";
import { type Paint, paintFor } from "../render/text.js";
import { PLAIN_GIT, type Project, Scratch } from "./scratch.js";

/** These would join the demo to the user's own cluster, whose workers are not its to kill. */
const CLUSTER_SETTING = /^(TEMPORAL_|OUTLAST_DATABASE_URL$)/;

interface DemoOptions {
  env: Variables;
  out: NodeJS.WriteStream;
  keep: boolean;
}

export interface DemoContext {
  /** It has a home and a service of its own. */
  outlast: Outlast;
  scratch: Scratch;
  out: NodeJS.WriteStream;
  paint: Paint;
  sandbox: SandboxMode;
  over: AbortController;
}

export interface Demo {
  project: Project;
  play(context: DemoContext): Promise<RunView>;
}

export function wentWrong(what: string): OutlastError {
  return new OutlastError(`The demo went wrong: ${what}. Run it with --keep to look, and try \`outlast doctor\`.`);
}

export async function playDemo(demo: Demo, { env, out, keep }: DemoOptions): Promise<RunView> {
  const over = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => over.abort());
  onOutputLost(() => over.abort());
  const scratch = new Scratch(await mkdtemp(join(tmpdir(), "outlast-demo-")), demo.project);
  const outlast = new Outlast({
    cwd: scratch.repository,
    env: {
      ...Object.fromEntries(Object.entries(env).filter(([name]) => !CLUSTER_SETTING.test(name))),
      ...PLAIN_GIT,
      PATH: [dirname(process.execPath), env.PATH].join(delimiter),
      OUTLAST_HOME: join(scratch.folder, "home"),
      // For a demo that is killed before it can stop its service.
      OUTLAST_IDLE_SECONDS: "30",
    },
    onNotice: () => undefined,
  });
  const paint = paintFor(out);
  const print = (line: string): void => void out.write(`${line}\n`);

  try {
    await scratch.create();
    print("The model is scripted. The tools, git, Temporal and the crash are real.");
    print(paint("dim", "Starting a Temporal server and a worker for a scratch repository…\n"));
    const obstacle = await missingSupport(env, [scratch.repository]);
    if (obstacle) print(`The demo's own scripted commands run with --sandbox process, because ${obstacle}\n`);
    return await demo.play({ outlast, scratch, out, paint, over, sandbox: obstacle ? "process" : "auto" });
  } catch (error) {
    if (!(error instanceof Error && error.name === "AbortError")) throw error;
    process.exitCode = INTERRUPTED;
    return await outlast.runs.stop("last");
  } finally {
    over.abort();
    await outlast.service.stop();
    await outlast.close();
    if (keep) print(`Kept. Look with: cd ${scratch.repository} && outlast logs last --full --cfg ../home`);
    else await rm(scratch.folder, { recursive: true, force: true });
  }
}
