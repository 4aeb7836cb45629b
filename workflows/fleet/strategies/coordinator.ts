import { cluster, committed, defineStrategy, noAnswer, z } from "../../../lib/kinds/fleet/strategy.js";

const WORK = "Do only your part. Give its result as your answer, and how you reached it as the rationale.";
const MERGE =
  "You coordinate the fleet. Check the parts against each other, and merge them into the answer to the question.";

export const coordinator = defineStrategy({
  name: "coordinator",
  summary: "One agent splits the work, the others each do a part, and it merges their results.",
  minAgents: 2,
  options: z.object({
    succession: z.boolean().default(true).describe("The next agent takes over from a coordinator that has gone dark"),
  }),
  async run(fleet, { succession }) {
    const [first = "", ...workers] = fleet.alive();
    const instructions = `You coordinate ${workers.length} other agents. Split the question into at most that many tasks that can be done independently.`;
    const [split] = await fleet.round({ phase: "split", agents: [first], finish: "assign_tasks", instructions });
    await fleet.close(split ? "assign" : "no_answer", [], { tasks: split?.tasks ?? 0 });
    if (!split && !succession) return noAnswer("the coordinator assigned no tasks");

    // With no tasks, each worker takes the whole question.
    const part = split && { instructions: WORK, tasksOf: 1 };
    const agents = workers.filter((id) => fleet.alive().includes(id)).slice(0, split?.tasks);
    const candidates = cluster(await fleet.round({ phase: "work", agents, ...part }));
    await fleet.close("merge", candidates);

    for (const agent of succession ? fleet.alive() : [first]) {
      const merged = cluster(await fleet.round({ phase: "merge", agents: [agent], instructions: MERGE, answersOf: 2 }));
      await fleet.close(merged[0] ? "commit" : "no_answer", merged);
      if (merged[0]) return committed(merged[0], { coordinator: agent });
    }
    return noAnswer("no coordinator merged the parts");
  },
});
