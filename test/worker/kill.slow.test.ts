import { Cluster } from "../support/cluster.js";
import { isAlive } from "../support/held-run.js";
import { call, held, say } from "../support/model-server.js";
import { allowOverlap, expect, onTestFinished } from "../support/overlap.js";
import { NO_POSTGRES } from "../support/postgres.js";
import { test as base } from "../support/stack.js";
import { logOf } from "../support/work-in-flight.js";

allowOverlap();

const test = base.extend({
  /** The only machine of a cluster. */
  async laptop({ fresh }, use) {
    const cluster = await Cluster.start();
    onTestFinished(() => cluster.stop());
    Object.assign(fresh.env, await cluster.variables());
    await use(fresh);
    await fresh.outlast.service.stop();
  },
});

const MODEL = ["--model", "local/m", "--approve", "auto"];
const append = (word) => call("run_shell", { command: `echo ${word} >> log.txt` });
const faults = (...texts) => texts.flatMap((text) => ["--fault", text]);

/** The pids of all the processes that have served the run alone. */
function workersOf(run, log) {
  return [...log.matchAll(new RegExp(`Run ${run} has its own worker, process (\\d+)`, "g"))].map(([, pid]) => +pid);
}

test.concurrent("kills repeat no effect, and reach neither another run nor a later turn", async ({ stack }) => {
  const other = held(say("Undisturbed."));
  const edit = call("create_file", { path: "a.txt", text: "a" });
  const steps = [append("one"), edit, append("two"), say("Logged."), append("three"), say("Again.")];
  stack.model.script(({ messages }) => (messages[0].text === "Wait." ? other : steps));
  const bystander = await stack.json("run", "Wait.", ...MODEL, "--detach");
  await other.reached;
  const { worker } = stack.outlast.service.status();

  const kills = faults("kill:step=2", "kill:tool=run_shell,rate=1", "kill:tool=create_file");
  const run = await stack.json("run", "Log.", ...MODEL, ...kills);
  expect(run).toMatchObject({ status: "completed", answer: "Logged.", steps: 4, faults_fired: { kill: 4 } });
  expect([stack.readFile("log.txt"), stack.readFile("a.txt")]).toEqual(["one\ntwo\n", "a"]);
  expect((await stack.events(run.id, "result")).map(({ error }) => error)).toEqual([false, false, false]);
  const asked = (task) => stack.model.requests.filter(({ messages }) => messages[0].text === task);
  expect(asked("Log.").map(({ position }) => position)).toEqual([0, 1, 1, 2, 3]);
  expect(run).toMatchObject({ usage: { output_tokens: 5 * 20 }, lost_usage: null });
  expect(logOf(stack).split(`The worker of run ${run.id} ended (SIGKILL)`)).toHaveLength(5);

  const next = await stack.json("run", "More.", "--resume", run.id, ...MODEL);
  expect(next).toMatchObject({ status: "completed", answer: "Again." });
  expect(workersOf(next.id, logOf(stack))).toEqual([]);

  other.release();
  expect(await stack.json("wait", bystander.id)).toMatchObject({ status: "completed", answer: "Undisturbed." });
  expect(asked("Wait.")).toHaveLength(1);
  expect(await stack.events(bystander.id, "recovered")).toEqual([]);
  expect(stack.outlast.service.status().worker).toEqual(worker);
  expect(workersOf(run.id, logOf(stack))).toHaveLength(5);
  await expect.poll(() => workersOf(run.id, logOf(stack)).filter(isAlive)).toEqual([]);
});

test.concurrent("a sweep's kills hit each of its agents once, and only in the cells that have them", async ({
  stack,
}) => {
  stack.writeFile("questions.jsonl", JSON.stringify({ question: "What?", answer: "42" }));
  const sweep = await stack.json(
    ...["sweep", "questions.jsonl", "--strategy", "vote", "--fleet", "mock@local:42*2", "--no-baseline"],
    ...["--vary-fault", "none", "--vary-fault", "kill:step=1"],
  );
  expect(sweep.cells).toMatchObject([{ accuracy: 1 }, { accuracy: 1, faults_fired: { kill: 2 } }]);
  expect(workersOf(sweep.id, logOf(stack))).toHaveLength(3);
});

test
  .skipIf(NO_POSTGRES)
  .concurrent(
    "on a cluster, a run's worker ends with `outlast worker`, and comes back with the service",
    async ({ laptop }) => {
      laptop.model.script([append("one"), say("Logged.")]);
      const foreground = laptop.cli("worker", "--root", laptop.dir);
      onTestFinished(async () => void (foreground.kill("SIGKILL") && (await foreground)));
      let log = "";
      foreground.stderr.on("data", (text) => (log += text));
      await expect.poll(() => log).toContain("Serving");

      const kills = faults("kill:step=1", "kill:tool=run_shell");
      const { id } = await laptop.json("run", "Log.", "--model", "local/m", "--approve", "ask", "--detach", ...kills);
      await laptop.reaches(id, "waiting");
      foreground.kill("SIGTERM");
      expect((await foreground).exitCode).toBe(0);
      expect(workersOf(id, log).map(isAlive)).toEqual([false, false]);

      await laptop.cli("approve", id);
      expect(await laptop.json("wait", id)).toMatchObject({ status: "completed", faults_fired: { kill: 2 } });
      expect(laptop.readFile("log.txt")).toBe("one\n");

      const fleet = await laptop.json(
        "fleet",
        "What?",
        "--strategy",
        "vote",
        "--fleet",
        "mock@local:42*2",
        ...faults("kill:agents=1"),
      );
      expect(fleet).toMatchObject({ status: "completed", answer: "42", faults_fired: { kill: 1 } });
      await laptop.outlast.service.stop();
      expect(workersOf(fleet.id, logOf(laptop)).map(isAlive)).toEqual([false, false]);
    },
  );
