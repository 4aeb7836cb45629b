import type { Briefing, Run, Skill, TurnSpec } from "#engine";
import { endpointOf, isRoot, oneLine, parseModel, providerOf, skillIndex, systemPrompt } from "#engine";
import { modelFacts } from "../../lib/system/prices.js";
import { isBundled } from "../../lib/system/skills.js";
import type { Attempt } from "../runtime/attempt.js";
import { requireSandbox } from "../sandbox/execute.js";
import { hookContextOf } from "../tools/extensions/hooks.js";
import { offeredTools, toolsFor } from "../tools/index.js";
import { type GroupedTool, isDeclared, listing } from "../tools/on-demand.js";
import { schemaOf } from "../tools/schema.js";
import { readSkillTool, skillsFor } from "../tools/skills.js";
import { hooksOf } from "./hooks.js";
import { startingInstructions } from "./instructions.js";
import { counterpartOf } from "./replay/recording.js";
import { workspaceFacts } from "./workspace-facts.js";

const DEFAULT_WINDOW = 128_000;

/** At or under this, the descriptions of the tools that a model can do without would crowd out its work. */
const SMALL_WINDOW = 24_000;

export interface Briefed {
  briefing: Briefing;
  /** What the briefing takes up in a request. */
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
  const briefing = await store.blobs.cachedJson<Briefing>(run.briefed.briefing);
  const { system, tools } = briefing;
  return { briefing, characters: JSON.stringify({ system, tools }).length, window: run.briefed.window };
}

/** Drops the tools that a model can do without, if its window has turned out to be small. Says whether it did. */
export async function shrinkBriefing(attempt: Attempt, { window: assumed }: Briefed, window: number): Promise<boolean> {
  const isSmaller = assumed > SMALL_WINDOW && window <= SMALL_WINDOW;
  if (isSmaller) await storeBriefing(attempt, window, { replace: true });
  return isSmaller;
}

async function storeBriefing(attempt: Attempt, window: number, { replace }: { replace: boolean }): Promise<Run> {
  const { store, run } = attempt;
  const { model, roots, system } = run.spec;
  const earlier = await earlierTurn(attempt);
  const known = earlier?.roots ?? roots;
  const briefing = await store.blobs.put(run.id, JSON.stringify(await compose(attempt, window, known)));
  const hasFacts = !system && roots.length > 0 && run.steps === 0;
  const facts = hasFacts ? await workspaceFacts(attempt, earlier?.run, known) : undefined;
  const written = await store.journal.decide(run.id, (now) =>
    now.spec.model === model && (replace || !now.briefed) ? [{ type: "briefed", briefing, window, model, facts }] : [],
  );
  return written.run;
}

/** The turn that this one follows, with the folders that its system prompt told of, if those are still open. */
async function earlierTurn({ store, run }: Attempt): Promise<{ run: Run; roots: string[] } | undefined> {
  const earlier = run.follows ? await store.runs.find(run.follows.run) : undefined;
  if (!earlier?.briefed) return undefined;
  const { roots } = await store.blobs.cachedJson<Briefing>(earlier.briefed.briefing);
  return roots?.every((root, index) => root === run.spec.roots[index]) ? { run: earlier, roots } : undefined;
}

async function compose(attempt: Attempt, window: number, roots: string[]): Promise<Briefing> {
  const { run, store, environment, redact, notice } = attempt;
  const { spec } = run;
  // Most follow-ups run nothing.
  if (!hooksOf(attempt).skipsSandboxCheck && !spec.about)
    await requireSandbox({ home: store.home, run, env: environment.shell, settings: environment.settings, notice });

  const offered = fitting(spec, await toolsFor(attempt), window);
  const skills = offered.some(({ name }) => name === readSkillTool.name) ? await skillsToList(attempt, roots) : [];
  const instructions = spec.system ? [] : await startingInstructions(attempt, roots, window);
  const briefing = assemble(spec, window, { offered, roots, skills, instructions });
  return { ...briefing, system: redact(briefing.system) };
}

/** A run's briefing with nothing of the user's in it: no instructions, skills, added tools or folder's name. */
export function plainBriefing(run: Run, window: number): Briefing {
  const offered = fitting(run.spec, offeredTools(run), window);
  return assemble(run.spec, window, { offered, roots: ["/project"], skills: [], instructions: [] });
}

function fitting(spec: TurnSpec, tools: readonly GroupedTool[], window: number): GroupedTool[] {
  return tools.filter(({ needsLargeWindow }) => !needsLargeWindow || spec.tools || window > SMALL_WINDOW);
}

interface Contents {
  offered: GroupedTool[];
  roots: string[];
  skills: Skill[];
  instructions: Awaited<ReturnType<typeof startingInstructions>>;
}

function assemble(spec: TurnSpec, window: number, { offered, roots, skills, instructions }: Contents): Briefing {
  const declared = offered.filter(
    (tool) => isDeclared(spec, tool) || (tool.name === readSkillTool.name && skills.length > 0),
  );
  const tools = declared.map(schemaOf);
  if (spec.system) return { system: spec.system, tools };

  const others = offered.filter((tool) => !declared.includes(tool));
  const system = systemPrompt(spec, {
    platform: process.platform,
    roots,
    instructions,
    skills: skillIndex(skills, window),
    tools: declared.map(({ name }) => name),
    onDemand: listing(others),
  });
  return {
    system,
    tools,
    on_demand: others.map(({ name, description }) => ({ name, description: oneLine(description, 200) })),
    roots,
    instructed: instructions.map(({ real }) => real),
  };
}

/** The bundled skills are named among the tools, which is enough unless the user has chosen them. */
async function skillsToList(attempt: Attempt, roots: string[]): Promise<Skill[]> {
  const { run, notice } = attempt;
  const context = { ...hookContextOf(attempt), run: { ...run, spec: { ...run.spec, roots } } };
  const { skills, warnings } = await skillsFor(context);
  if (isRoot(run.id)) for (const warning of warnings) await notice(warning, warning);
  return run.spec.skills ? skills : skills.filter((skill) => !isBundled(skill));
}

export async function windowOf(
  { run, store, environment }: Pick<Attempt, "run" | "store" | "environment">,
  name: string,
): Promise<number> {
  const known = name === run.spec.model && (run.briefed?.window ?? run.spec.context);
  if (known) return known;
  // The window decides which tools are offered, and how much of a file they show.
  const recorded = name === run.spec.model && (await counterpartOf(store, run))?.briefed?.window;
  if (recorded) return recorded;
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
