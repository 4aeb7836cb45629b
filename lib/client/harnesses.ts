import type { RunOptions, ServedHarness, TurnSpec } from "#engine";
import {
  accessOf,
  harnessModel,
  harnessOf,
  LACKS,
  OutlastError,
  parseHarnessModel,
  USERS_BACKENDS,
  UsageError,
} from "#engine";
import { allHarnesses, findHarness } from "../../activities/harnesses/find.js";
import { HARNESSES, type Harness, harnessOfMember } from "../../activities/harnesses/index.js";
import type { ExtensionContext } from "../extensions/index.js";
import type { Member } from "../kinds/fleet/members.js";
import type { Session } from "./session.js";

export interface HarnessInfo {
  name: string;
  summary: string;
  installed: boolean;
  install: string;
  backends: string[];
  /** It can work in folders with its own tools, under `--approve auto`. */
  writes: boolean;
  /** It can be kept to reading them, under `--approve off`. */
  reads_only: boolean;
  /** It can take a seat in a fleet, with Outlast's tools alone. */
  fleet: boolean;
  /** `--max-cost` and `--max-tokens` can end it in mid-turn. */
  metered: boolean;
  /** It keeps running through a worker's crash. */
  reattaches: boolean;
}

export async function listHarnesses(context: ExtensionContext, backends: ServedHarness[]): Promise<HarnessInfo[]> {
  const describe = async (harness: Harness): Promise<HarnessInfo> => {
    const { name, summary, access, metered, reattaches } = harness;
    const installed = await harness.isInstalled(context.settings);
    return {
      ...{ name, summary, installed, install: installOf(harness, context) },
      backends: Object.keys(harness.backends),
      writes: access.includes("write"),
      reads_only: access.includes("read"),
      fleet: access.includes("lent"),
      ...{ metered, reattaches },
    };
  };
  return Promise.all((await allHarnesses({ ...context, backends })).map(describe));
}

function installOf({ install }: Harness, { settings }: ExtensionContext): string {
  return typeof install === "string" ? install : install(settings);
}

/** The model that `--harness NAME --model ID` stands for. */
export function modelOn(name: string, id = ""): string {
  const named = parseHarnessModel(id);
  if (named?.harness === name) return harnessModel(name, named.id ?? "");
  // Any other name is taken for an extension's, until `checkHarness` looks for it.
  const builtIn = HARNESSES.find((known) => known.name === name);
  if (builtIn?.access.every((access) => access === "lent"))
    throw new UsageError(`${name} ${LACKS.write}, as in --fleet ${name}@direct:MODEL.`);
  const [defaultBackend] = Object.values(builtIn?.backends ?? {});
  return defaultBackend ? defaultBackend(id.trim()) : harnessModel(name, id.trim());
}

/** The model of a fleet's `harness@backend:id`. Undefined if no harness has that name. */
export function memberModel(member: Member): string | undefined {
  const { label, harness: name, backend = "", model } = member;
  const backends = harnessOfMember(member)?.backends;
  if (name && !backends && USERS_BACKENDS.includes(backend)) return harnessModel(name, model);
  if (!backends || Object.hasOwn(backends, backend)) return backends?.[backend]?.(model);
  const pairs = Object.keys(backends).map((known) => `${name}@${known}`);
  throw new UsageError(`In the fleet, "${label}" names a backend that ${name} lacks. Use ${pairs.join(" or ")}.`);
}

/** Those of the session's own backends that these models run on. */
export function backendsFor({ backends }: Session, models: readonly string[]): ServedHarness[] | undefined {
  const used = [...backends.values()].filter(({ name }) => models.some((model) => harnessOf({ model }) === name));
  return used.length > 0 ? used : undefined;
}

/** Nobody can answer a headless loop's questions, so unless the user has chosen, it is kept to reading. */
export async function withDefaultApproval(
  context: ExtensionContext,
  spec: TurnSpec,
  chosen: RunOptions["approve"],
): Promise<TurnSpec> {
  const name = harnessOf(spec);
  if (!name || chosen || spec.approve !== "ask" || accessOf(spec) !== "write") return spec;
  return (await findHarness({ ...context, backends: spec.backends }, name)).access.includes("read")
    ? { ...spec, approve: "off" }
    : spec;
}

/** Refuses a harness that is missing, or that would have to ignore a part of the spec. */
export async function checkHarness(context: ExtensionContext, spec: TurnSpec): Promise<void> {
  const name = harnessOf(spec);
  if (!name) return;
  const harness = await findHarness({ ...context, backends: spec.backends }, name);
  if (!(await harness.isInstalled(context.settings)))
    throw new OutlastError(`${name} is not installed. Install it with \`${installOf(harness, context)}\`.`);

  const access = accessOf(spec);
  if (access === "write" && !harness.access.includes(access) && harness.access.includes("read"))
    throw new UsageError(`${name} can only read. Pass --approve off.`);
  if (!harness.access.includes(access)) throw new UsageError(`${name} ${LACKS[access]}.`);
  const { max_tokens, max_cost_usd } = spec.limits;
  if (!harness.metered && (max_tokens || max_cost_usd))
    throw new UsageError(
      `${name} reports usage only when it ends, so it cannot honour a cap on cost or tokens. Use --max-wall.`,
    );
  if (access === "lent") return;
  if (access === "write" && spec.approve === "ask") {
    const reading = harness.access.includes("read") ? ", or --approve off to keep it to reading" : "";
    throw new UsageError(
      `${name} cannot ask for approval. Pass --approve auto to let it edit and run commands${reading}.`,
    );
  }
  const [flag] = Object.entries(unsupportedFlags(spec)).find(([, isAsked]) => isAsked) ?? [];
  if (flag)
    throw new UsageError(`${name} cannot honour ${flag}. Leave that out, also from config.toml, or drop --harness.`);
}

/** What only Outlast's own loop and tools can enforce, by its flag. */
function unsupportedFlags(spec: TurnSpec): Record<string, unknown> {
  const { limits } = spec;
  return {
    [`--sandbox ${spec.sandbox}`]: spec.sandbox === "os" || spec.sandbox === "docker",
    "--no-web": spec.web === false,
    "--allow": spec.allow.length > 0 && spec.approve === "off",
    "--allow-host": spec.hosts.length > 0,
    "--max-steps": limits.max_steps,
    "--max-tool-calls": limits.max_tool_calls,
    "--context": spec.context,
    "--compaction": spec.compaction,
    "--fallback-model": spec.fallback_model,
    "--subagent-writes": spec.subagent_writes,
    fixedRoots: spec.fixed_roots,
  };
}
