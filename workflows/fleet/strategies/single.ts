import { cluster, committed, defineStrategy, noAnswer, z } from "../../../lib/kinds/fleet/strategy.js";

export const single = defineStrategy({
  name: "single",
  summary: "The first agent answers alone. It is the baseline.",
  options: z.object({}),
  async run(fleet) {
    const clusters = cluster(await fleet.round({ phase: "answer", agents: fleet.alive().slice(0, 1) }));
    await fleet.close(clusters[0] ? "commit" : "no_answer", clusters);
    return clusters[0] ? committed(clusters[0]) : noAnswer();
  },
});
