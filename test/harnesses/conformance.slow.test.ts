// What every harness must do, checked with its real program or package. A launch is slow, so each checks many things.
import { existsSync } from "node:fs";
import { describe, expect } from "vitest";
import { HARNESSES } from "../../dist/activities/harnesses/index.js";
import { isAlive, test } from "../support/harness-stack.js";
import { httpError, say, together } from "../support/model-server.js";

const ANSWER = {
  answer: "42",
  confidence: 0.75,
  rationale: 'Line one,\n"two" \\ $HOME `id` {env:HOME} 三 🙂',
  sources: ["a, b", '["c"]', "7"],
};
const TWO_SLOTS = { OUTLAST_SLOTS: "2" };
const USAGE = { input: 1000, cached: 300, output: 50 };
const billed = (reply) => ({ ...reply, usage: USAGE });
const totals = (calls) => ({ input_tokens: 1000 * calls, cached_tokens: 300 * calls, output_tokens: 50 * calls });

/**
 * One code recalls the conversation and ends a task's processes for every CLI. So that is checked on the one with a sandbox
 * of its own, the one that no drop can reach, and (in cases.slow.test.ts) the quickest.
 */
const STOPPED = ["codex", "openhands"];

const promptOf = ({ messages }) => messages.map(({ text }) => text).join("\n");
const agentOf = (request) => /You are (a\d+), and this is round/.exec(promptOf(request))[1];

describe.for(HARNESSES)("$name", ({ name, access }) => {
  test.runIf(access.includes("lent"))(
    "in a fleet that fills both slots, it has only our tools, stops at the finishing tool or when dropped, and is billed",
    async ({ stack, on }) => {
      const { member, lent, lentAfterPatch, offered = ({ tools }) => tools, tried } = await on(name, TWO_SLOTS);
      const compute = (code) => billed(lent("run_python", { code }));
      const sum = ["run_python", { code: "print(6 * 7)" }];
      const first = lentAfterPatch?.(stack.path("made"), ...sum) ?? lent(...sum);
      const finishing = [billed(first), billed(lent("final_answer", ANSWER))];
      const dropping = [compute("print(1)"), compute("print(2)"), compute("print(3)"), compute("print(4)")];
      stack.model.script(async (request) => ((await starting).victims[0] === agentOf(request) ? dropping : finishing));

      const options = { strategy: "vote", fleet: `${member}*2`, drop: 1, dropAfter: 2, web: false, sandbox: "process" };
      const starting = stack.outlast.fleets.start("What is the answer?", options);
      const run = await stack.outlast.runs.wait((await starting).id);

      const [dropped] = run.victims;
      const survivor = dropped === "a0" ? "a1" : "a0";
      const asked = (agent) => stack.model.requests.filter((request) => agentOf(request) === agent);
      const turn = await stack.outlast.runs.get(`${run.id}/r1-${survivor}`);
      expect(turn, turn.cause).toMatchObject({ status: "completed", usage: totals(2) });
      const victim = await stack.outlast.runs.get(`${run.id}/r1-${dropped}`);
      expect(victim.usage, victim.cause).toMatchObject(totals(3));
      expect(run).toMatchObject({ status: "completed", outcome: { answer: "42" }, usage: totals(5) });

      const replies = await stack.events(turn.id, "reply");
      expect(replies.at(-1).parts.at(-1)).toMatchObject({ name: "final_answer", args: ANSWER });
      const result = JSON.stringify(asked(survivor)[1].messages.findLast(({ role }) => role === "tool"));
      expect(result).toMatch(lentAfterPatch ? /read-only.*42/ : /42/);
      expect(existsSync(stack.path("made"))).toBe(false);
      const tools = offered(asked(survivor)[0]).map((tool) => tool.replace(/^.*outlast[-_]+/, ""));
      expect(tools.sort()).toEqual(["final_answer", "run_python"]);

      expect(await stack.events(`${run.id}/r1-${dropped}`, "result")).toHaveLength(2);
      expect([asked(survivor).length, asked(dropped).length]).toEqual([2, 3]);
      expect(tried).toEqual([]);
    },
  );

  test.runIf(access.includes("write"))(
    "it works in the folder with its own tools, and is billed",
    async ({ stack, on }) => {
      const { model, shell } = await on(name, TWO_SLOTS);
      const { runs } = stack.outlast;
      const task = '--help me: "it\'s" $HOME 三';
      stack.model.script([
        billed(together(say("Logging."), shell("echo once >> log.txt; echo logged"))),
        billed(say("Done.")),
      ]);

      const run = await runs.wait((await runs.start(task, { harness: name, model, approve: "auto" })).id);
      expect(run, run.cause).toMatchObject({ status: "completed", answer: "Done.", usage: totals(2) });
      expect(stack.model.requests).toHaveLength(2);
      expect(promptOf(stack.model.requests[0])).toContain(task);
      expect(stack.readFile("log.txt")).toBe("once\n");
      expect(await stack.events(run.id, "result")).toMatchObject([
        { text: expect.stringContaining("logged"), error: false },
      ]);
      expect(await stack.events(run.id, "files_changed")).toMatchObject([{ files: [stack.path("log.txt")] }]);
      if (!STOPPED.includes(name)) return;

      const mark = `sleep 59.${Date.now()}`;
      stack.model.script([shell(mark)]);
      const next = await runs.start("Now wait.", { resume: run.id, approve: "auto" });
      await expect.poll(() => isAlive(mark)).toBe(true);
      expect(promptOf(stack.model.requests[2])).toMatch(/logged.*Done\..*Now wait\./s);
      await runs.stop(next.id);
      expect(await runs.wait(next.id)).toMatchObject({ status: "stopped" });
      await expect.poll(() => isAlive(mark), { timeout: 5000 }).toBe(false);
    },
  );

  test.runIf(access.includes("read"))(
    "kept to reading, it cannot write, and its model's error fails the run",
    async ({ stack, on }) => {
      const { model, shell, read } = await on(name, TWO_SLOTS);
      stack.writeFile("note.txt", "the planted words\n");
      stack.model.script([
        read(stack.path("note.txt")),
        shell("echo no > note.txt"),
        httpError(400, { message: "A planted refusal" }),
      ]);

      const { id } = await stack.outlast.runs.start("Look.", { harness: name, model });

      expect(await stack.outlast.runs.wait(id)).toMatchObject({
        status: "failed",
        cause: expect.stringContaining("A planted refusal"),
      });
      expect(JSON.stringify(stack.model.requests[1].messages)).toContain("the planted words");
      expect(stack.readFile("note.txt")).toBe("the planted words\n");
    },
  );
});
