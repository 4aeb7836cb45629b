import type { RunRef } from "#engine";
import type { Ask, PatternActivities, PatternOpening } from "../../lib/kinds/pattern/model.js";
import { excerpt, GIVEN } from "../../lib/kinds/pattern/text.js";
import { activitiesIn, drive, localActivities, type RunContext } from "../drive.js";
import { PATTERNS } from "./patterns/index.js";
import type { Stage, Step } from "./patterns/stage.js";

const { openPattern, takeTurns, takeAddedAttempts, concludePattern } = localActivities<PatternActivities>();

/** Runs a pattern over child turns and gates. A journaled step returns its stored result. */
export function pattern(input: RunRef | null): Promise<void> {
  return drive(input, async (self) => {
    const { run } = self;
    const opening = await self.until(() => openPattern({ run }));
    if (opening.needsSetup) await self.until(() => activitiesIn<PatternActivities>("long").setUpPattern({ run }));
    const ending = await PATTERNS[opening.pattern](stageOf(self, opening));
    return self.until(() => concludePattern({ run, ending }));
  });
}

function stageOf({ run, until }: RunContext, { count, present }: PatternOpening): Stage {
  let taken = GIVEN;
  const runTurns = async (...asks: Ask[]): Promise<Step[]> => {
    const step = taken + 1;
    taken += asks.length;
    const steps = await until(() => takeTurns({ run, step, asks }));
    return steps.map((facts, index) => ({ ...facts, number: step + index, answer: excerpt(step + index, "answer") }));
  };
  return {
    count,
    has: (part) => present.includes(part),
    given: (name) => excerpt(GIVEN, name),
    both: runTurns as Stage["both"],
    turn: async (ask) => (await runTurns(ask))[0] as Step,
    async gate() {
      for (;;) {
        const step = ++taken;
        const verdict = await until(() => activitiesIn<PatternActivities>("long").runGate({ run, step }));
        if (verdict !== "outdated")
          return { ok: verdict === "green" || verdict === "accepted", output: excerpt(step, "answer") };
      }
    },
    async addedAttempts() {
      const attempts = await until(() => takeAddedAttempts({ run, step: taken + 1 }));
      if (attempts > 0) taken += 1;
      return attempts;
    },
  };
}
