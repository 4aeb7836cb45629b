import { z } from "zod";
import { limitOptionsSchema, PROVIDERS } from "#engine";
import { fleetOptionsSchema } from "../fleet/options.js";

const count = z.int("must be a whole number").min(1, "must be 1 or more");

/** One value stands for a list of one. */
function axis<T extends z.ZodType>(item: T): z.ZodType<Array<z.output<T>>, z.input<T> | Array<z.input<T>>> {
  const list = z.array(item).min(1, "needs at least one value");
  return z.preprocess((given: z.input<T> | Array<z.input<T>>) => (Array.isArray(given) ? given : [given]), list);
}

const { drop, maxWall } = fleetOptionsSchema.shape;

export const sweepOptionsSchema = fleetOptionsSchema
  .extend({
    strategy: axis(z.string()),
    fleet: axis(z.string()),
    drop: axis(drop.unwrap()),
    /** Each is a condition of its own, on top of `faults`: one fault, several, or `none`. */
    varyFault: axis(z.union([z.string(), z.array(z.string())])),
    repeats: count,
    /** Only the first so many questions. */
    limit: count,
    questionColumn: z.string(),
    answerColumn: z.string(),
    /** The column that lists the options, or several with commas between, or `none`. */
    choicesColumn: z.string().min(1, "needs a name"),
    scorer: z
      .string()
      .regex(
        /^(auto|exact|choice|number|math|judge)$|^command:\s*\S/,
        "must be auto, exact, choice, number, math, judge or command:CMD",
      ),
    /** A share of the right answer. */
    tolerance: z.number("must be a number").min(0, "must be from 0 to 1").max(1, "must be from 0 to 1"),
    /** The model that marks the answers. */
    judge: z.string().min(1, "needs a model"),
    baseline: z.boolean(),
    /** How many fleets run at once. */
    concurrency: count.max(64, "must be 64 or less"),
    /** Requests a minute, by provider. */
    rate: z
      .record(z.string(), z.number("must be a number of requests a minute").positive("must be above 0"))
      .refine(
        (rates) => Object.keys(rates).every((name) => Object.hasOwn(PROVIDERS, name)),
        `must name one of ${Object.keys(PROVIDERS).join(", ")}`,
      ),
    maxTrialWall: maxWall,
    /** The rest are for a folder of coding tasks. */
    model: axis(z.string().trim().min(1, "needs a name")),
    /** `outlast` is Outlast's own loop. */
    harness: axis(z.string().trim().min(1, "needs a name")),
    /** Each varied fault is injected into a fork of the clean run, after each of these steps. */
    forkAt: axis(z.int("must be a whole number").min(0, "must be 0 or more")),
    maxTrialSteps: limitOptionsSchema.shape.maxSteps,
    testTimeout: maxWall.unwrap().pipe(z.number("must be a duration such as 90s")),
  })
  .partial();

export type SweepOptions = z.input<typeof sweepOptionsSchema>;
export type SweepConfig = z.output<typeof sweepOptionsSchema>;

export type ExtendOptions = SweepOptions & { file?: string };

export const rescoreOptionsSchema = sweepOptionsSchema
  .pick({ scorer: true, judge: true, tolerance: true, maxCost: true, concurrency: true, notify: true, id: true })
  .strict();

export type RescoreOptions = z.input<typeof rescoreOptionsSchema>;
