import type { IgnoredSetting, ModelSettings, SettingName, TurnSpec } from "#engine";
import { given, parseHarnessModel, refusalOf, SETTING_NAMES, UsageError } from "#engine";
import { HARNESSES } from "../../activities/harnesses/index.js";
import type { Session } from "./session.js";

interface ParsedSettings extends Pick<ModelSettings, "effort" | "temperature"> {
  maxOutputTokens?: number | null;
}

/** Options as their caller gave them. */
type Typed = Partial<Record<keyof ParsedSettings, unknown>>;

/** The spec's fields for those that were given. */
export function modelSettingsOf({ effort, temperature, maxOutputTokens }: ParsedSettings): ModelSettings {
  return given({ effort, temperature, max_output_tokens: maxOutputTokens });
}

export function hasModelSettings({ effort, temperature, maxOutputTokens }: Typed): boolean {
  return (effort ?? temperature ?? maxOutputTokens) !== undefined;
}

/**
 * Refuses a setting in `typed` that none of the `named` models takes. Any other that a model of the run will go without,
 * such as a saved default or one that its fallback refuses, is announced, and returned for the record.
 */
export function checkModelSettings(
  session: Session,
  spec: TurnSpec,
  typed: Typed,
  named: readonly string[] = [spec.model],
): IgnoredSetting[] | undefined {
  const models = [...new Set([...named, spec.fallback_model ?? [], spec.models?.subagent ?? []].flat())];
  const asked = { effort: typed.effort, temperature: typed.temperature, max_output_tokens: typed.maxOutputTokens };
  const refusals = SETTING_NAMES.flatMap((setting) => {
    const refusing = models.flatMap((model) => {
      const why = whyRefused(model, setting, spec);
      return why ? { model, setting, why } : [];
    });
    const [first] = refusing;
    if (first && asked[setting] !== undefined && named.every((name) => refusing.some(({ model }) => model === name)))
      throw new UsageError(`${flagOf(setting)}: ${first.model} ${first.why}. Leave that out, or choose another model.`);
    return refusing;
  });
  for (const { model, setting, why } of refusals)
    session.noticeOnce(`${model} ${why}, so it goes without ${flagOf(setting)} ${spec[setting]}.`);
  return refusals.length > 0 ? refusals.map(({ model, setting }) => ({ model, setting })) : undefined;
}

export function whyRefused(model: string, setting: SettingName, settings: ModelSettings): string | undefined {
  const harness = parseHarnessModel(model)?.harness;
  const lacksEffort = harness && !HARNESSES.find(({ name }) => name === harness)?.topEffort;
  if (setting === "effort" && settings.effort && lacksEffort)
    return "is another maker's agent, which has no such option";
  return refusalOf(model, setting, settings);
}

function flagOf(setting: SettingName): string {
  return `--${setting.replaceAll("_", "-")}`;
}
