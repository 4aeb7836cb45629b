import { expect } from "vitest";
import { Roots } from "../../dist/activities/tools/files/roots.js";
import { TOOLS } from "../../dist/activities/tools/index.js";
import { DecisionLog } from "../../dist/lib/graph/decisions/log.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { approvingAll, CrashSweep, DISASTERS } from "../support/crash-sweep.js";
import { Repo } from "../support/graph-repo.js";
import { call, say } from "../support/model-server.js";
import { test } from "../support/stack.js";

const CHOICE = { options: ["JWT: Stateless", { label: "Cookies", cons: ["Needs a store"] }], chosen: 0 };

test("a decision is approved and recorded once, wherever the worker is killed", async ({ fresh }) => {
  const repo = Repo.create();
  repo.commit();
  const log = new DecisionLog(await repo.open());
  fresh.model.script([call("record_decision", { question: "Which auth?", ...CHOICE }), ({ last }) => say(last)]);
  const play = async (id) => {
    await fresh.outlast.runs.start(id, { id, model: "local/m", roots: [repo.dir] });
    const { answer } = await approvingAll(fresh.outlast, id);
    const recorded = (await log.list()).filter(({ session_id }) => session_id === id);
    expect(recorded, id).toHaveLength(1);
    expect(answer).toBe(`Recorded on main: ${recorded[0].id} Which auth? → JWT`);
    expect(await fresh.events(id, "approval_decided")).toHaveLength(1);
  };
  const sweep = await new CrashSweep(fresh).serve();
  expect(await sweep.run("decide", play, DISASTERS["the worker is killed"], { every: 2 })).toBeGreaterThan(8);
});

test("the tools work outside a run, and the summary and queries carry decisions", async () => {
  const repo = Repo.create();
  repo.commit({ "auth.py": "def login(): pass\n" });
  const roots = new Roots({ roots: [repo.dir], cwd: repo.dir }, locateHome(repo.env), repo.env.HOME);
  const context = { roots, env: repo.env, budget: 8000, signal: new AbortController().signal };
  const use = async (name, args = {}) => {
    const tool = TOOLS.find((each) => each.name === name);
    return (await tool.run(tool.input.parse(args), context)).text;
  };

  const recorded = await use("record_decision", { question: "Which auth?", ...CHOICE, context_files: ["auth.py"] });
  const [old_id] = /[\da-f]{12}/.exec(recorded);
  const successor = { old_id, new_question: "Which auth now?", new_options: ["Passkeys"], new_chosen: 0 };
  await expect(use("supersede_decision", { ...successor, new_chosen: 1 })).rejects.toMatchObject({ name: "ToolError" });
  await use("supersede_decision", successor);

  const [listed, found, shown, summary, answer, vault] = await Promise.all([
    use("list_decisions"),
    use("search_decisions", { query: "stateless" }),
    use("get_decision", { decision_id: old_id }),
    use("session_summary"),
    use("query_graph", { question: "authentication" }),
    use("generate_obsidian_vault").then(() => use("obsidian_status")),
  ]);
  expect(listed).toMatch(/^\w{12} Which auth now\? → Passkeys$/);
  expect(found).toBe(`${old_id} Which auth? → JWT [superseded]`);
  expect(shown).toMatch(/Cookies \(against: Needs a store; proposed by agent\).*Files: auth\.py/s);
  for (const text of [summary, answer]) expect(text.split("\n").at(-1)).toBe(`  ${listed}`);
  expect(vault).toContain("5 generated notes");
});
