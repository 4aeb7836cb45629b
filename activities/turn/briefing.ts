import type { Briefing, Run } from "#engine";
import { endpointOf, forGrammar, isRoot, parseModel, providerOf, skillIndex, systemPrompt } from "#engine";
import { modelFacts } from "../../lib/system/prices.js";
import type { Attempt } from "../runtime/attempt.js";
import { requireSandbox } from "../sandbox/execute.js";
import { hookContextOf } from "../tools/extensions/hooks.js";
import { readInstructions } from "../tools/files/instructions.js";
import { Roots } from "../tools/files/roots.js";
import { overviewFor } from "../tools/graph/overview.js";
import { schemaOf, toolsFor } from "../tools/index.js";
import { skillsFor } from "../tools/skills.js";
import { hooksOf } from "./hooks.js";

const DEFAULT_WINDOW = 128_000;

/** At or under this, the descriptions of the tools that a model can do without would crowd out its work. */
const SMALL_WINDOW = 24_000;

export interface Briefed {
  briefing: Briefing;
  characters: number;
  window: number;
}

/** The run's system prompt, tools and window: written at its first step, and the same until its model changes. */
export async function briefingOf(attempt: Attempt): Promise<Briefed> {
  const { store, run } = attempt;
  if (!run.briefed) {
    const window = await windowOf(attempt, run.spec.model);
    return briefingOf({ ...attempt, run: await storeBriefing(attempt, window, { replace: false }) });
  }
  const stored = (await store.blobs.get(run.briefed.briefing)).toString();
  return { briefing: JSON.parse(stored) as Briefing, characters: stored.length, window: run.briefed.window };
}

/** Drops the tools that a model can do without, if its window has turned out to be small. Says whether it did. */
export async function shrinkBriefing(attempt: Attempt, { window: assumed }: Briefed, window: number): Promise<boolean> {
  const isSmaller = assumed > SMALL_WINDOW && window <= SMALL_WINDOW;
  if (isSmaller) await storeBriefing(attempt, window, { replace: true });
  return isSmaller;
}

async function storeBriefing(attempt: Attempt, window: number, { replace }: { replace: boolean }): Promise<Run> {
  const { store, run } = attempt;
  const { model } = run.spec;
  const briefing = await store.blobs.put(run.id, JSON.stringify(await compose(attempt, window)));
  const written = await store.journal.decide(run.id, (now) =>
    now.spec.model === model && (replace || !now.briefed) ? [{ type: "briefed", briefing, window, model }] : [],
  );
  return written.run;
}

async function compose(attempt: Attempt, window: number): Promise<Briefing> {
  const { run, store, environment, redact, notice } = attempt;
  const { home } = store;
  // Most follow-ups run nothing.
  if (!hooksOf(attempt).skipsSandboxCheck && !run.spec.about)
    await requireSandbox({ home, run, env: environment.shell, settings: environment.settings, notice });

  const { instructions, warnings } = readInstructions(new Roots(run.spec, home, environment.shell.HOME), window);
  for (const warning of warnings) await notice(warning, warning);
  const date = new Date(run.created_at).toISOString().slice(0, 10);
  const tools = (await toolsFor(attempt)).filter(
    ({ needsLargeWindow }) => !needsLargeWindow || run.spec.tools || window > SMALL_WINDOW,
  );
  const overview = tools.some(({ name }) => name === "query_graph") ? await overviewFor(attempt) : undefined;
  const found = tools.some(({ name }) => name === "read_skill") ? await skillsFor(hookContextOf(attempt)) : undefined;
  if (isRoot(run.id)) for (const warning of found?.warnings ?? []) await notice(warning, warning);
  const skills = found && skillIndex(found.skills);
  const surroundings = { platform: process.platform, date, instructions, overview, skills };
  const system = systemPrompt(run.spec, { ...surroundings, tools: tools.map(({ name }) => name) });
  const schemas = tools.map(schemaOf);
  return {
    system: redact(system),
    tools: providerOf(run.spec.model).grammar ? schemas.map(forGrammar) : schemas,
    overview,
  };
}

export async function windowOf(
  { run, store, environment }: Pick<Attempt, "run" | "store" | "environment">,
  name: string,
): Promise<number> {
  const known = name === run.spec.model && (run.briefed?.window ?? run.spec.context);
  if (known) return known;
  const { window } = providerOf(name);
  if (typeof window === "object") return Number(environment.settings[window.variable]) || window.usual;
  if (window === "reported") {
    const { servedWindow } = await import("../providers/local.js");
    const variables = environment.settings;
    const server = { endpoint: endpointOf(name, variables), variables, isForChild: !isRoot(run.id) };
    return (await servedWindow(server)) ?? DEFAULT_WINDOW;
  }
  return (await modelFacts(store.home, parseModel(name))).window ?? DEFAULT_WINDOW;
}

/** Throws a `ProviderError` if a run cannot yet be briefed for its local model. */
export async function checkLocal({ run, environment: { settings: variables } }: Attempt): Promise<void> {
  const { model, tools } = run.spec;
  if (run.briefed || providerOf(model).window !== "reported") return;
  const { checkServer } = await import("../providers/local.js");
  const server = { endpoint: endpointOf(model, variables), variables, isForChild: !isRoot(run.id) };
  await checkServer(server, { tools: tools?.length !== 0 });
}
