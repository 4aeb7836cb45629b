import type { Fields, Run, RunView, Started, TurnSpec } from "#engine";
import { given, needsNoMachine, parseModel, splitCamelCase, UsageError } from "#engine";
import { begin, type NewRun } from "../../../client/begin.js";
import { extensionContextOf } from "../../../client/extensions.js";
import { view } from "../../../client/resolve.js";
import type { Session } from "../../../client/session.js";
import { loadExtensions } from "../../../extensions/index.js";
import { hashOf } from "../../../store/blobs.js";
import type { Store } from "../../../store/store.js";
import { modelFacts } from "../../../system/prices.js";
import { portableModels } from "../../index.js";

/** What an experiment was started with, as hashes, since a value may be long or hold a secret. */
type Request = Record<string, string>;

const FLAGS: Record<string, string> = { faults: "fault", options: "option" };

export function flagOf(option: string): string {
  return `--${FLAGS[option] ?? splitCamelCase(option, "-")}`;
}

/** Starts the fleet or sweep that `plan` gives. If `options.id` names one that was asked the same, it starts nothing. */
export async function startExperiment(
  session: Session,
  { kind, subject, options }: { kind: "fleet" | "sweep"; subject: string | Uint8Array; options: { id?: string } },
  plan: (request: Request) => Promise<Started & Pick<NewRun, "events" | "blobs">>,
): Promise<RunView> {
  const store = await session.store();
  const request = requestOf(subject, options);
  const existing = options.id === undefined ? undefined : await store.runs.find(options.id);
  if (existing) {
    await requireSame(store, existing, kind, request);
    return view(store, existing);
  }
  const { events, blobs, ...planned } = await plan(request);
  const started = await forAnyWorker(session, planned);
  return view(store, await begin(session, { id: options.id, started, events, blobs }));
}

function requestOf(subject: string | Uint8Array, { id: _, notify: __, ...options }: Fields): Request {
  const isChosen = (value: unknown): boolean => typeof value !== "object" || Object.keys(value ?? {}).length > 0;
  const chosen = Object.entries(given(options)).filter(([, value]) => isChosen(value));
  const flags = chosen.map(([name, value]) => [flagOf(name), hashOf(JSON.stringify([value].flat()))]);
  return { "what it is asked": hashOf(subject), ...Object.fromEntries(flags) };
}

/** An existing run's results must not pass for those of another experiment. */
async function requireSame(store: Store, run: Run, kind: "fleet" | "sweep", request: Request): Promise<void> {
  const instead = `Give another --id, or see that one with \`outlast attach ${run.id}\`.`;
  if (run.kind !== kind) throw new UsageError(`Run ${run.id} exists, and is not a ${kind}. ${instead}`);
  const { request: first = request } = await store.journal.setupOf({ id: run.id, kind });
  // With no option at all, the caller only names the run.
  const compared = Object.keys(request).length > 1 ? { ...first, ...request } : request;
  const differing = Object.keys(compared).filter((name) => first[name] !== request[name]);
  if (differing.length > 0)
    throw new UsageError(`The ${kind} ${run.id} exists, and differs in ${differing.join(", ")}. ${instead}`);
}

/** Adds to a fleet or a sweep what only this machine knows, if other machines' workers might serve it. */
async function forAnyWorker(session: Session, started: Started): Promise<Started> {
  const models = portableModels(started);
  if (!(await session.store()).site || !needsNoMachine(started.spec, models)) return started;

  const guard = (await loadExtensions(extensionContextOf(session))).loaded.find(
    ({ hooks, policy }) => policy || hooks.includes("before_tool") || hooks.includes("after_tool"),
  );
  if (guard) {
    session.notice(`Only this machine will serve it, since the extension ${guard.name} has a say in its tool calls.`);
    return { ...started, spec: { ...started.spec, hooked: true } };
  }

  // A worker that lacked a price would take the cost for unknown, which ends a run that has a cap.
  const prices: TurnSpec["prices"] = {};
  for (const name of new Set(models?.map(({ model }) => model))) {
    const { price } = await modelFacts(session.home, parseModel(name));
    if (price?.source === "pinned" || price?.source === "openrouter") prices[name] = price.rates;
  }
  return { ...started, spec: { ...started.spec, prices } };
}
