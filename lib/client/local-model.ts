import { type Assignment, formatBytes, type ModelName, OutlastError, parseModel, type TurnSpec } from "#engine";
import { modelsOf } from "../kinds/index.js";
import { type ModelProgress, withModelServer } from "../system/model-server.js";
import type { Session } from "./session.js";

const BAR_WIDTH = 20;
const STEPS = 10;

/** Fetches and loads a run's models on this machine, so that whatever keeps one from answering is said before it starts. */
export async function fetchModels(session: Session, spec: TurnSpec, assignment?: Assignment): Promise<void> {
  const { model, fallback_model, models } = spec;
  const names = [model, fallback_model, models?.summary, models?.subagent, ...(assignment ? modelsOf(assignment) : [])];
  for (const name of new Set(names)) if (name?.startsWith("llama/")) await prepareLocalModel(session, parseModel(name));
}

/** Returns once the model answers. */
export async function prepareLocalModel(session: Session, model: ModelName): Promise<void> {
  const { home } = session;
  const noticed = new Set<string | number>();
  const stopping = new AbortController();
  const { signal } = stopping;
  const onProgress = (progress: ModelProgress): void => {
    const line = progressLine(model, progress);
    const step =
      progress.phase === "downloading" ? Math.floor((STEPS * progress.done) / progress.total) : progress.phase;
    if (session.progress) session.progress(line, () => stopping.abort());
    else if (step !== "starting" && !noticed.has(step)) session.notice(line);
    noticed.add(step);
  };
  try {
    const variables = session.environment().settings;
    await withModelServer(model.id, { home, variables, onProgress, signal }, async () => {});
  } catch (error) {
    throw signal.aborted ? new OutlastError(`Stopped before ${model.id} was ready. Nothing was started.`) : error;
  } finally {
    session.progress?.("");
  }
}

function progressLine({ id }: ModelName, progress: ModelProgress): string {
  if (progress.phase === "downloading") {
    const { done, total } = progress;
    const bar = "█".repeat(Math.floor((BAR_WIDTH * done) / total)).padEnd(BAR_WIDTH, "░");
    return `${bar} ${Math.floor((100 * done) / total)}% of ${formatBytes(total)}: downloading ${id}`;
  }
  return {
    starting: `Looking for ${id}.`,
    installing: "Installing llama.cpp, once. This can take a minute.",
    converting: `Converting ${id} for llama.cpp, once.`,
    loading: `Loading ${id}.`,
  }[progress.phase];
}
