import { spawn } from "node:child_process";
import { once } from "node:events";
import { messageOf, OutlastError } from "#engine";
import type { SweepQuestion, Trial } from "../../lib/kinds/sweep/model.js";
import { acceptedAnswers, askedText } from "../../lib/kinds/sweep/scoring.js";
import { signalProcess } from "../../lib/system/lock.js";
import type { Attempt } from "../runtime/attempt.js";

const TIMEOUT_SECONDS = 60;
const KEPT_OUTPUT = 200;

/** Exit 0 is right and 1 is wrong. The answers reach the command as data, and never as part of its text. */
export async function scoreByCommand(
  { run, environment, signal, redact }: Attempt,
  command: string,
  asked: SweepQuestion,
  answer: string,
): Promise<Pick<Trial, "grade" | "cause">> {
  const { answer: expected, id = null, category = null } = asked;
  const input = { question: askedText(asked), answer, expected, accepted: acceptedAnswers(asked), id, category };
  // A variable holds no NUL and only so much. The input has it all.
  const variable = (text: string): string => text.replaceAll("\0", "").slice(0, 30_000);
  const env = { ...environment.shell, OUTLAST_ANSWER: variable(answer), OUTLAST_EXPECTED: variable(expected) };
  signal.throwIfAborted();
  const { cwd } = run.spec;
  const child = spawn(command, { shell: true, cwd, env, detached: true, stdio: ["pipe", "ignore", "pipe"] });

  let said = "";
  child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
    said = (said + chunk).slice(-100 * KEPT_OUTPUT);
  });
  // A command need not read its input.
  child.stdin.on("error", () => undefined).end(`${JSON.stringify(input)}\n`);
  const killGroup = (): void => {
    if (child.pid) signalProcess(-child.pid, "SIGKILL");
  };
  // Its leftover processes would hold its output open.
  child.on("exit", killGroup);

  const timeout = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  try {
    const [code, killedBy] = await once(child, "close", { signal: AbortSignal.any([signal, timeout]) });
    if (code === 0 || code === 1) return { grade: code === 0 ? "right" : "wrong" };
    const output = redact(said).trim().slice(-KEPT_OUTPUT);
    return { grade: "errored", cause: `The scorer ended with ${killedBy ?? `status ${code}`}. ${output}` };
  } catch (error) {
    killGroup();
    signal.throwIfAborted();
    if (timeout.aborted) return { grade: "errored", cause: `The scorer gave no verdict in ${TIMEOUT_SECONDS} s.` };
    throw new OutlastError(`The scorer could not start in ${cwd}: ${messageOf(error)}.`);
  }
}
