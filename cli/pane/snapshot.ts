import { z } from "zod";
import { TODO_STATUSES } from "#engine";

const text = z.string().default("");
const count = z.number().default(0);
const list = <Item extends z.ZodType>(item: Item): z.ZodDefault<z.ZodArray<Item>> => z.array(item).default([]);

/** `status` is the last line that the model wrote before a call, and `current` the call in progress. */
const progress = { state: text, steps: count, status: text, current: z.string().nullable().default("") };

/** What `pane --json` prints and `pane FILE` reads. Times are in seconds. */
export const snapshotSchema = z.object({
  at: z.number(),
  busy: z.boolean(),
  /** Null until there is a run to show. */
  run: z.object({ id: text, title: text }).nullable().default(null),
  /** What needs attention: an approval, a retry, a restart or why the run halted. */
  alerts: list(z.string()),
  root: z.object({ turn_elapsed: z.number().nullable().default(0), ...progress }),
  plan: list(z.object({ text, status: z.enum(TODO_STATUSES) })),
  subs: list(
    z.object({
      id: z.string(),
      question: text,
      elapsed: count,
      ...progress,
      calls: list(z.object({ line: text, ok: z.boolean().nullable(), done: z.boolean(), out: text })),
      answer: text,
    }),
  ),
  files: list(z.object({ path: z.string(), added: count, removed: count, diff: text })),
  background: list(
    z.object({
      kind: z.string(),
      id: z.string(),
      label: text,
      state: text,
      /** Null for what has no clock: a watch, or a command that has ended. */
      elapsed: z.number().nullable().default(null),
      /** A command's last lines, or a watch's pattern and last review. */
      detail: z.string().optional(),
      log: z.string().optional(),
    }),
  ),
  notes: list(z.object({ at: z.number(), text })),
});

export type PaneSnapshot = z.output<typeof snapshotSchema>;
export type Sub = PaneSnapshot["subs"][number];
export type ChangedFile = PaneSnapshot["files"][number];
export type Background = PaneSnapshot["background"][number];

export interface PaneSource {
  read(): Promise<PaneSnapshot>;
}

export function emptySnapshot(now: number): PaneSnapshot {
  return snapshotSchema.parse({ at: now / 1000, busy: false, root: { state: "idle" } });
}
