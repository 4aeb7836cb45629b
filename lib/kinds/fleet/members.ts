import { parseDuration, sumBy, UsageError } from "#engine";

const MAX_AGENTS = 200;

export interface Member {
  /** `a0`, `a1` and so on, in fleet order. */
  id: string;
  /** As the user wrote it, without the count. */
  label: string;
  /** Absent for a plain model name, which runs on our own loop. */
  harness?: string;
  backend?: string;
  model: string;
}

/** Reads `harness@backend:model*count` and `model*count`, separated by commas. */
export function parseFleet(text: string): Member[] {
  const groups = text.split(",").map((part) => parseGroup(part.trim(), text));
  const size = sumBy(groups, ({ count }) => count);
  if (size > MAX_AGENTS) throw new UsageError(`The fleet has ${size} agents, and the most is ${MAX_AGENTS}.`);
  return groups
    .flatMap(({ count, ...member }) => Array.from({ length: count }, () => member))
    .map((member, index) => ({ id: `a${index}`, ...member }));
}

function parseGroup(part: string, whole: string): Omit<Member, "id"> & { count: number } {
  const wrong = (why: string): UsageError => new UsageError(`In the fleet, "${part || whole}" ${why}.`);
  const [, label = part, count = "1"] = /^(.*?)\s*[*×]\s*([^*×]*)$/.exec(part) ?? [];
  if (!label) throw wrong('has a part with no model. Write it as "sonnet*3,mock@local:42"');
  if (!/^\d+$/.test(count) || Number(count) < 1) throw wrong(`has the count "${count}", which must be 1 or more`);
  if (!/^[\w-]*@/.test(label)) return { label, model: label, count: Number(count) };

  const [, harness, backend, model] = /^([\w-]+)@([\w-]+)(?::\s*(.+))?$/.exec(label) ?? [];
  if (!harness || (!model && backend !== "mcp" && backend !== "cli")) throw wrong("is not harness@backend:model");
  return {
    label,
    harness: harness.toLowerCase(),
    backend: backend?.toLowerCase(),
    model: model ?? "",
    count: Number(count),
  };
}

/** The placeholder for an outside agent's model, which Outlast neither calls nor pays for. */
export const OUTSIDE_MODEL = "external/mcp";

const DEFAULT_SILENCE = "5m";

/** How long an `external@mcp` or `external@mcp:TIME` member may make no call, in ms. Undefined for any other member. */
export function silenceOf({ label, harness, backend }: Member): number | undefined {
  if (harness !== "external" || backend !== "mcp") return undefined;
  const silence = parseDuration(/:(.*)/s.exec(label)?.[1] ?? DEFAULT_SILENCE);
  if (!silence) throw new UsageError(`In the fleet, "${label}" needs a time after the colon, such as 90s.`);
  return silence;
}

/** The column of the question file that a `recorded@local:COLUMN` member reads. Undefined for any other member. */
export function recordedColumn({ label, harness }: Member): string | undefined {
  return harness === "recorded" ? label.slice(label.indexOf(":") + 1).trim() : undefined;
}
