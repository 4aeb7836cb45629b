import type { Variables } from "#engine";
import { endpointOf, messageOf, OutlastError, parseDuration, parseModel, UsageError, webAccess } from "#engine";
import type { Home } from "../../../system/home.js";
import { variablesToKeep } from "../../../system/kept-variables.js";
import { modelFacts } from "../../../system/prices.js";
import { homeEnvironment } from "../../../system/settings.js";
import type { Definition, Task } from "../model.js";
import { DEFAULTS } from "../options.js";

export type ScheduleDraft = Pick<Definition, "name" | "task" | "timing" | "spec"> &
  Partial<Pick<Definition, "catchup" | "max_daily_cost_usd">>;

export function callsModel(task: Task): boolean {
  return task.kind === "scan" || ("prompt" in task && task.prompt !== undefined);
}

/** Fills in the defaults, and refuses now what a beat would later find missing. */
export async function define(home: Home, shell: Variables, draft: ScheduleDraft): Promise<Definition> {
  const { task, spec, catchup = 1 } = draft;
  const variables = variablesToKeep(shell);
  const { settings } = homeEnvironment(home, variables);
  const where = `A schedule outlives this shell, so it reads keys only from ${home.config}/.env.`;
  const web = webAccess(settings, spec.web);
  if (task.kind === "search" && !web.search)
    throw new OutlastError(`A search watch needs GEMINI_API_KEY or OUTLAST_SEARXNG_URL. ${where}`);

  let unpriced: string | undefined;
  const verifier = task.kind === "scan" ? task.setup.verify_model : undefined;
  const models = [spec.model, spec.fallback_model, spec.models?.summary, spec.models?.subagent, verifier];
  for (const model of callsModel(task) ? models : []) {
    if (!model) continue;
    try {
      endpointOf(model, settings);
    } catch (error) {
      throw new OutlastError(`${messageOf(error).replace(" in the environment or in a .env file", "")} ${where}`);
    }
    if (!(await modelFacts(home, parseModel(model))).price) unpriced = model;
  }
  if (unpriced && draft.max_daily_cost_usd)
    throw new UsageError(`--max-daily-cost needs a price for ${unpriced}. Add one to ${home.config}/prices.toml.`);

  const { max_cost_usd = unpriced ? null : DEFAULTS.maxCost, max_wall_ms = parseDuration(DEFAULTS.maxWall) } =
    spec.limits;
  const { max_daily_cost_usd = unpriced ? null : Math.max(DEFAULTS.maxDailyCost, max_cost_usd ?? 0) } = draft;
  const limits = { ...spec.limits, max_cost_usd, max_wall_ms };
  return { ...draft, catchup, max_daily_cost_usd, variables, spec: { ...spec, ...web, limits, unattended: true } };
}
