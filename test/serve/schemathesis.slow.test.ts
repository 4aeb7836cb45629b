import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { buggy, FIX, found, script } from "../support/fixes.js";
import { PYTHON } from "../support/kernel.js";
import { say } from "../support/model-server.js";
import { removeSchedules } from "../support/schedules.js";
import { startServer } from "../support/server.js";
import { test, tool } from "../support/stack.js";

const NO_SCHEMATHESIS = !process.env.CI && spawnSync(PYTHON, ["-c", "import schemathesis"]).status !== 0;
const CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";

/** Something of each kind for the requests to name. The repository has no remote, and every provider is on loopback. */
async function seed(stack) {
  buggy(stack, { "questions.csv": "question,answer\nOne?,1\n" });
  script(stack, [FIX], { instead: () => say("Done.") });
  stack.env.OUTLAST_MODEL = "local/m";
  const { runs, fleets, work, schedules } = stack.outlast;
  const calling = (call, options = {}) =>
    runs.start("Go.", { model: stack.script([{ calls: [call] }, { text: "Done." }]), ...options });
  const create = tool("create_file", { path: "new.txt", text: "new" });
  const finding = await found(stack);
  const started = await Promise.all([
    calling(tool("ask_user", { question: "Which?" })),
    calling(create, { approve: "ask" }),
    calling(create, { approve: "auto", worktree: true }),
    fleets.start("One?", { fleet: "mock@local:1*2" }),
    work.start({ tasks: [{ id: "part", task: "Do it." }], gate: "true" }),
  ]);
  for (const { id } of started) await expect.poll(async () => (await runs.get(id)).status).not.toBe("running");
  await schedules.add("daily", { every: "1d", remind: "Look." });
  const ids = started.map(({ id }) => id);
  return { runs: [...ids, `${ids.at(-1)}%2Fpart`], findings: [finding], schedules: ["daily"] };
}

test.skipIf(NO_SCHEMATHESIS)(
  "schemathesis finds no 500, and no reply that the document does not allow",
  async ({ stack }) => {
    const existing = await seed(stack);
    const server = await startServer(stack);
    onTestFinished(async () => void (await server.stop()));
    const args = [
      ...["run", `${server.url}/api/openapi.json`, "--header", `Authorization: Bearer ${server.token}`],
      ...["--checks", CHECKS, "--phases", "fuzzing", "--max-examples", "10", "--seed", "1", "--no-shrink"],
      ...["--generation-database", "none", "--suppress-health-check", "all", "--warnings", "off", "--no-color"],
      // Only so that a hang ends. A busy machine can take long over a stop.
      ...["--request-timeout", "120"],
      // A stream has no end to wait for.
      ...["--exclude-operation-id-regex", "^stream_"],
    ];
    const env = {
      SCHEMATHESIS_HOOKS: fileURLToPath(new URL("schemathesis_hooks.py", import.meta.url)),
      EXISTING: JSON.stringify(existing),
      PYTHONDONTWRITEBYTECODE: "1",
    };
    const options = { cwd: stack.outside, env, extendEnv: false, reject: false, all: true } as const;
    const { exitCode, all } = await execa(PYTHON, ["-m", "schemathesis.cli", ...args], options);
    const { stderr } = await server.stop();
    await removeSchedules(stack);
    expect(exitCode, `${all}\n${stderr}`).toBe(0);
  },
);
