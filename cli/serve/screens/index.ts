// The operations that only the page needs.
import { z } from "zod";
import { chosenModel } from "../../../lib/client/spec.js";
import { defineOperation, type Operation, type Scope } from "../../operations/index.js";
import { findingCard, schedulesScreen } from "./cards.js";
import { diffScreen } from "./diff.js";
import { inboxScreen } from "./inbox.js";
import { LIST_FILTERS, listScreen } from "./rows.js";
import { runScreen } from "./run.js";
import * as schemas from "./schemas.js";
import { transcriptPage } from "./transcript.js";

const MAX_ROWS = 1000;
const id = z.string().min(1);
const seq = z.int().min(0).optional();

function screen<Shape extends z.ZodRawShape, Output extends z.ZodType>(
  name: string,
  path: string,
  [shape, output]: [Shape, Output],
  read: (scope: Scope, args: z.output<z.ZodObject<Shape>>) => Promise<z.output<Output>>,
): Operation {
  return defineOperation({
    name: `get_${name}_screen`,
    description: `What the page draws for its ${name} screen. It changes with the page.`,
    route: `GET /screens/${path}`,
    input: z.object(shape),
    output,
    right: "person",
    run: (args, { scope }) => read(scope, args),
  });
}

const filter = {
  show: z.enum(Object.keys(LIST_FILTERS) as Array<keyof typeof LIST_FILTERS>).optional(),
  kind: z.string().optional(),
  search: z.string().optional(),
  limit: z.int().min(1).max(MAX_ROWS).default(50),
};

export const SCREEN_OPERATIONS: readonly Operation[] = [
  screen("inbox", "inbox", [{}, schemas.inboxSchema], async ({ outlast, session }) =>
    inboxScreen(outlast, await session.store()),
  ),
  screen("runs", "runs", [filter, schemas.listSchema], async ({ session }, args) =>
    listScreen(await session.store(), args),
  ),
  screen("run", "runs/{id}", [{ id }, schemas.runScreenSchema], async (scope, args) =>
    runScreen(scope.outlast, await scope.session.store(), await scope.run(args.id)),
  ),
  screen(
    "transcript",
    "runs/{id}/transcript",
    [{ id, after: seq, before: seq }, schemas.transcriptSchema],
    async (scope, args) => transcriptPage(scope.outlast, await scope.session.store(), await scope.run(args.id), args),
  ),
  screen("diff", "runs/{id}/diff", [{ id }, schemas.diffSchema], async (scope, args) =>
    diffScreen(scope.outlast, (await scope.run(args.id)).id),
  ),
  screen("findings", "findings", [{}, schemas.findingsSchema], async ({ outlast }) => ({
    findings: (await outlast.scans.findings({ all: true })).map(findingCard),
  })),
  screen("schedules", "schedules", [{}, schemas.schedulesSchema], ({ outlast }) => schedulesScreen(outlast)),
  screen("start", "start", [{}, schemas.startScreenSchema], async ({ session, spec, options }) => {
    const usual = async (): Promise<string> => chosenModel(session, session.environment().settings, options.model).name;
    const latest = await (await session.store()).runs.list({ limit: 100, asides: false, beats: false });
    const used = latest.flatMap(({ kind, spec: { model } }) => (kind === "turn" || kind === "work" ? model : []));
    return { roots: spec.roots, model: await usual().catch(() => null), models: [...new Set(used)] };
  }),
];
