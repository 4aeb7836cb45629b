import { readFileSync } from "node:fs";
import { answer } from "./fleet.js";
import { heldRun, waitingRun } from "./held-run.js";
import { held } from "./model-server.js";
import { expect } from "./overlap.js";

export function logOf(stack) {
  return readFileSync(stack.outlast.service.status().log, "utf8");
}

/** Stops the service, calls `harm`, and sees a run that was waiting for approval all the while to its end. */
export async function acrossStop(stack, name, harm) {
  const id = await waitingRun(stack, `${name}.txt`);
  await stack.outlast.service.stop();
  await harm();

  expect(await stack.cli("service", "start"), name).toMatchObject({ exitCode: 0 });
  await stack.outlast.runs.approve(id);
  await expect.poll(async () => (await stack.outlast.runs.get(id)).status, { message: name }).toBe("completed");
}

/** Starts a command, a wait for approval, a fleet's round and a schedule, and returns while all are open. */
export async function workInFlight(stack) {
  const { runs, fleets, schedules, notes } = stack.outlast;
  const command = await heldRun(stack);
  const waiting = await waitingRun(stack);
  await schedules.add("tick", { every: "2s", remind: "Tick." });
  // Held until the victim has gone dark, since a busy machine's working time can lag far behind its clock.
  const votes = held(answer("42"));
  stack.model.script(() => votes);
  const members = { strategy: "vote", fleet: "local/m*3", python: false };
  const fleet = await fleets.start("What?", { ...members, faults: ["dark:agents=1,after=3s"] });
  await votes.reached;
  return {
    ids: [command.id, waiting, fleet.id],
    /** Each ends as it would have if left alone, and none has halted on the way. */
    async finishes() {
      const since = Date.now();
      await command.finishes();
      await stack.cli("approve", waiting);
      await stack.reaches(waiting, "completed");
      await expect.poll(() => stack.events(fleet.id, "dropped")).toHaveLength(1);
      votes.release();
      const { outcome, agents, victims } = await stack.reaches(fleet.id, "completed");
      expect(outcome).toMatchObject({ answer: "42", detail: { answered: 2 } });
      expect(agents.filter(({ alive }) => !alive).map(({ id }) => id)).toEqual(victims);
      for (const id of this.ids) expect(await stack.events(id, "halted")).toHaveLength(1);

      // Only the ids that Temporal makes have no milliseconds.
      const firedByTemporal = ({ run }) => /:\d\dZ$/.test(run) && Date.parse(run.slice("tick-".length)) > since;
      await expect.poll(async () => (await notes.list({ schedule: "tick" })).some(firedByTemporal)).toBe(true);
      await schedules.remove("tick");
      expect(await runs.list({ statuses: ["paused", "stopped", "failed"] })).toEqual([]);
    },
  };
}
