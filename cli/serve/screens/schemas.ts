// What the page draws. It is made here from the terminal's own folds and wording, so the browser loads none of them.
// Every text is printable already. The page imports only these types.

import { z } from "zod";
import { STATUSES } from "../../operations/schemas.js";

const text = z.string();
const time = z.iso.datetime();

const rowSchema = z.object({
  id: text,
  kind: text,
  status: z.enum(STATUSES),
  title: text,
  folder: text,
  /** What it asks, why it halted, or how its answer begins. */
  outcome: text,
  /** Such as "3 steps" or "2 of 3 tasks landed". */
  size: text,
  cost: text,
  created_at: time,
});

/** `key` is new whenever what is shown has changed, and a halt's has the keys that clear it. `run` is where an answer goes. */
const need = z.object({ key: text, run: text, title: text, folder: text, since: time, task: text.nullable() });

/** The limit that a run has reached: the option of `resume` that raises it, and a value to offer. */
const limitSchema = z.object({ name: text, option: text, raised: text }).nullable();

const needSchema = z.discriminatedUnion("type", [
  need.extend({ type: z.literal("question"), call: text, question: text, options: z.array(text) }),
  need.extend({
    type: z.literal("approval"),
    call: text,
    digest: text,
    heading: text,
    /** What a held task did to its tests. */
    finding: text.nullable(),
    preview: text,
    is_diff: z.boolean(),
    /** The same call was asked about before, with another preview. */
    has_changed: z.boolean(),
    /** The run whose diff has all of a held task's change. */
    held: text.nullable(),
  }),
  need.extend({
    type: z.literal("halt"),
    status: rowSchema.shape.status,
    cause: text,
    takes_hint: z.boolean(),
    limit: limitSchema,
  }),
]);

export const findingSchema = z.object({
  key: text,
  fingerprint: text,
  repository: text,
  branch: text,
  place: text,
  path: text,
  severity: text,
  message: text,
  code: text,
  verdict: text,
  verdict_reason: text.nullable(),
  state: z.enum(["open", "dismissed", "rejected", "fixed"]),
  dismissal_reason: text.nullable(),
  fix: z.object({ run: text, proved: z.boolean(), cause: text.nullable(), merged_into: text.nullable() }).nullable(),
  fixing: text.nullable(),
});

export const scheduleSchema = z.object({
  name: text,
  repository: text,
  title: text,
  timing: text,
  status: z.enum(["active", "running", "paused"]),
  cause: text.nullable(),
  next_fire_at: time.nullable(),
  running: text.nullable(),
  last: z.object({ run: text, fired_at: time, status: text, summary: text }).nullable(),
  spend: text,
});

export const inboxSchema = z.object({
  needs: z.array(needSchema),
  /** The keys of the older failures and findings, for which there was no room. */
  more: z.array(text),
  findings: z.array(findingSchema),
  /** Those that have paused themselves. */
  schedules: z.array(scheduleSchema),
  working: z.array(rowSchema),
  finished: z.array(rowSchema),
});

export const listSchema = z.object({ rows: z.array(rowSchema), total: z.int() });

const tableSchema = z.object({
  title: text,
  columns: z.array(z.object({ name: text, numeric: z.boolean() })),
  rows: z.array(z.array(text)),
});

const chartSchema = z.object({
  title: text,
  /** The ends of its axis, as shares. */
  from: z.number(),
  to: z.number(),
  rows: z.array(z.object({ name: text, value: z.number(), low: z.number(), high: z.number(), figure: text })),
});

export const ACTIONS = ["send", "reply", "pause", "resume", "stop", "diff", "undo", "redo", "merge"] as const;

export const runScreenSchema = rowSchema.extend({
  facts: z.array(z.tuple([text, text])),
  cause: text.nullable(),
  branch: text.nullable(),
  /** What the user has since done with its changes. */
  fate: z.enum(["merged", "undone"]).nullable(),
  /** Of a run whose transcript does not end with it. */
  answer: text.nullable(),
  actions: z.array(z.enum(ACTIONS)),
  /** Changes whenever its diff may have. */
  revision: text,
  parent: text.nullable(),
  earlier_turn: text.nullable(),
  later_turn: text.nullable(),
  limit: limitSchema,
  needs: z.array(needSchema),
  plan: z.array(z.object({ text, status: z.enum(["pending", "active", "done", "cancelled"]) })),
  children: z.array(rowSchema),
  more_children: z.int(),
  tasks: z.array(z.object({ id: text, run: text.nullable(), state: text, title: text, note: text, figures: text })),
  rounds: z.array(
    z.object({
      title: text,
      decision: text,
      dropped: z.array(text),
      votes: z.array(z.object({ answer: text, count: z.number(), agents: z.array(text) })),
    }),
  ),
  progress: z.object({ done: z.int(), total: z.int() }).nullable(),
  charts: z.array(chartSchema),
  tables: z.array(tableSchema),
  notes: z.array(text),
  findings: z.array(findingSchema),
});

const block = z.object({ seq: z.int(), run: text });

const blockSchema = z.union([
  block.extend({ kind: z.enum(["user", "prompt", "narration", "answer", "draft"]), text }),
  block.extend({ kind: z.literal("note"), text, tone: z.enum(["plain", "warning", "failure"]) }),
  block.extend({
    kind: z.literal("call"),
    state: z.enum(["running", "waiting", "unfinished", "done", "failed"]),
    tool: text,
    subject: text,
    summary: text,
    args: text,
    diff: text.nullable(),
    output: text,
  }),
]);

export const transcriptSchema = z.object({
  /** The blocks are all that the events after this one made. */
  after: z.int(),
  /** No block up to this event will change, so it is the next request's `after`. */
  settled: z.int(),
  blocks: z.array(blockSchema),
});

export const schedulesSchema = z.object({
  schedules: z.array(scheduleSchema),
  notes: z.array(z.object({ id: z.int(), schedule: text, run: text, status: text, text, created_at: time })),
});

/** `left_out` counts the files for which there was no room. */
export const diffSchema = z.object({ patch: text, left_out: z.int() });

export const findingsSchema = z.object({ findings: z.array(findingSchema) });

/** What the form that starts a run offers. */
export const startScreenSchema = z.object({ roots: z.array(text), model: text.nullable(), models: z.array(text) });

export type Row = z.infer<typeof rowSchema>;
export type Need = z.infer<typeof needSchema>;
export type FindingCard = z.infer<typeof findingSchema>;
export type ScheduleCard = z.infer<typeof scheduleSchema>;
export type InboxScreen = z.infer<typeof inboxSchema>;
export type ListScreen = z.infer<typeof listSchema>;
export type RunScreen = z.infer<typeof runScreenSchema>;
export type Limit = z.infer<typeof limitSchema>;
export type DiffScreen = z.infer<typeof diffSchema>;
export type Table = z.infer<typeof tableSchema>;
export type Chart = z.infer<typeof chartSchema>;
export type TranscriptBlock = z.infer<typeof blockSchema>;
export type TranscriptPage = z.infer<typeof transcriptSchema>;
export type SchedulesScreen = z.infer<typeof schedulesSchema>;
export type FindingsScreen = z.infer<typeof findingsSchema>;
export type StartScreen = z.infer<typeof startScreenSchema>;
