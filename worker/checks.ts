import { join } from "node:path";
import { execa } from "execa";
import { credentialsIn, endpointOf, llamaContext, messageOf, OutlastError, oneLine, PROVIDERS } from "#engine";
import { dockerProblem, sandboxProblem } from "../activities/sandbox/probe.js";
import { sandboxDefects } from "../activities/sandbox/self-check.js";
import type { Session } from "../lib/client/session.js";
import { chosenModel, sandboxMode } from "../lib/client/spec.js";
import { storeName } from "../lib/store/backend.js";
import { DiskReserve } from "../lib/store/disk.js";
import { FORMAT_VERSION } from "../lib/store/schema.js";
import { keyAdvice, whyUnused } from "../lib/system/env-files.js";
import { gitWith, line } from "../lib/system/git.js";
import { isDownloaded } from "../lib/system/model-server.js";
import { readScript } from "../lib/system/scripts.js";
import { loadConfig } from "../lib/system/settings.js";
import { readSigningKey } from "../lib/system/signing.js";
import { findProgram } from "./install-program.js";
import type { LiveOptions } from "./live-checks.js";
import { LLAMA } from "./llama/program.js";
import { idleMsOf } from "./supervisor.js";
import { findTemporal } from "./temporal-program.js";
import { databaseOf, findDamage, testStartProblem } from "./temporal-server.js";

/** Long, because a busy machine can take many seconds to start a program that is in good order. */
const TIMEOUT_MS = 30_000;

/** A `problem` stops runs from working. A `warning` limits them. */
export type CheckOutcome =
  { status: "ok"; detail: string } | { status: "warning" | "problem"; detail: string; mend: string };

/** The optional fields are those of a live check. */
export type DoctorResult = CheckOutcome & { name: string; provider?: string; model?: string; cost_usd?: number | null };

interface Check {
  name: string;
  /** Installs nothing, starts no service and spends nothing. */
  examine(session: Session, isLive: boolean): Promise<CheckOutcome>;
  /** The fix for whatever `examine` throws, unless the message ends with its own. */
  mend: string;
}

/** What `outlast doctor` looks at, in order. A feature that needs something of the machine adds a line. */
const CHECKS: readonly Check[] = [
  { name: "settings", examine: settings, mend: "Correct the file, or move it away to use the defaults." },
  { name: "store", examine: store, mend: "Make the data folder writable, or set OUTLAST_HOME to another folder." },
  { name: "temporal", examine: temporal, mend: "Install Temporal's CLI again, or set OUTLAST_TEMPORAL_BIN to it." },
  { name: "service", examine: service, mend: "Run `outlast service stop`, then `outlast service start`." },
  { name: "sandbox", examine: sandbox, mend: "Fix the problems above, then run `outlast doctor` again." },
  { name: "git", examine: git, mend: "Install git again." },
  { name: "keys", examine: keys, mend: "Correct the .env file." },
  { name: "model", examine: model, mend: "Correct the file, or name another model in OUTLAST_MODEL." },
];

export async function runChecks(session: Session, live?: LiveOptions): Promise<DoctorResult[]> {
  const local = CHECKS.map(async ({ name, examine, mend }) => ({
    name,
    ...(await examine(session, Boolean(live)).catch((error: unknown) => failure("problem", error, mend))),
  }));
  const results = (await Promise.all([...local, live ? liveChecks(session, live) : []])).flat();
  // One bad file can fail several checks, and only the first has the right fix.
  return results.map((result) => {
    const first = results.find(({ detail }) => detail === result.detail) ?? result;
    return first === result ? result : { ...result, mend: `Fix the ${first.name} problem first.` };
  });
}

async function liveChecks(session: Session, options: LiveOptions): Promise<DoctorResult[]> {
  const { runLiveChecks } = await import("./live-checks.js");
  return runLiveChecks(session, options).catch((error: unknown) => [
    { name: "live", ...failure("problem", error, "Name a model from `outlast models`.") },
  ]);
}

/** Our own errors give the cause in one sentence and the fix in the next. */
function failure(status: "warning" | "problem", error: unknown, mend: string): CheckOutcome {
  const message = oneLine(messageOf(error), 500);
  const own = error instanceof OutlastError ? /^(.+?\.) ([A-Z].*\.)$/.exec(message) : null;
  return { status, detail: own?.[1] ?? message, mend: own?.[2] ?? mend };
}

async function settings(session: Session): Promise<CheckOutcome> {
  session.environment();
  const count = Object.values(loadConfig(session.home)).filter((value) => value !== undefined).length;
  return { status: "ok", detail: `${count || "none"} set in ${join(session.home.config, "config.toml")}` };
}

async function store(session: Session): Promise<CheckOutcome> {
  new DiskReserve(session.home).requireRoom();
  const { runs, home, site } = await session.store();
  await runs.list({ limit: 1 });
  if (!site) readSigningKey(home);
  const location = site ? storeName(home, session.environment().settings) : home.data;
  return { status: "ok", detail: `format ${FORMAT_VERSION}, in ${location}` };
}

async function temporal(session: Session): Promise<CheckOutcome> {
  const { settings } = session.environment();
  if (settings.TEMPORAL_ADDRESS) {
    const connect = await (await import("./connect.js")).createConnector(settings);
    const { connection, namespace } = await connect();
    await connection.close();
    return { status: "ok", detail: `namespace ${namespace}, at ${settings.TEMPORAL_ADDRESS}` };
  }
  const program = findTemporal(session.home, settings);
  if (!program) {
    const mend = "The first run installs it. To do that now, run `outlast service start`.";
    return { status: "warning", detail: "The temporal program is not installed yet.", mend };
  }
  const { stdout } = await execa(program, ["--version"], { timeout: TIMEOUT_MS });
  if (!/^temporal version/.test(stdout)) throw new Error(`${program} is not Temporal's CLI.`);
  if (!session.service.status().running) {
    const problem = await testStartProblem(program, session.home, new AbortController().signal);
    if (problem) throw new Error(problem);
    const damage = findDamage(session.home);
    if (damage) {
      const mend = "Run `outlast service start`, which sets it aside and makes a new one. No run is lost.";
      return { status: "warning", detail: `${databaseOf(session.home)} is damaged: ${damage}.`, mend };
    }
  }
  return { status: "ok", detail: `${oneLine(stdout, 100)}, at ${program}` };
}

async function service(session: Session): Promise<CheckOutcome> {
  const { running, temporal, version, problem, log } = session.service.status();
  if (problem) throw new Error(`It cannot start, and keeps trying. ${problem} Its log is ${log}.`);
  if (running && temporal) {
    if (temporal.ui_url && !(await tryFetch(`${temporal.ui_url}/api/v1/namespaces/default`))?.ok)
      throw new Error(`Temporal does not answer on ${temporal.address}. The service's log is ${log}.`);
    return { status: "ok", detail: `Outlast ${version} is serving on ${temporal.address}` };
  }
  idleMsOf(session.environment().settings);
  // A store that cannot be opened is the store check's to report.
  const opened = await session.store().catch(() => undefined);
  await opened?.checkKey();
  const stalled = (await opened?.runs.list({ statuses: ["running"] })) ?? [];
  if (stalled.length === 0) return { status: "ok", detail: "not running; it starts when a command needs it" };
  const detail = `It is not running, so these runs make no progress: ${stalled.map(({ id }) => id).join(", ")}.`;
  return { status: "warning", detail, mend: "Run `outlast service start`." };
}

async function sandbox(session: Session): Promise<CheckOutcome> {
  const mode = sandboxMode(session, session.environment().settings);
  if (mode === "process")
    return { status: "ok", detail: "commands are not confined, because sandbox is set to process" };
  if (mode === "docker") {
    const obstacle = await dockerProblem(session.home, session.environment().settings);
    if (obstacle) throw new OutlastError(obstacle);
    return { status: "ok", detail: "commands run in containers" };
  }
  const problem = await sandboxProblem(session.home, session.environment().shell, [session.cwd]);
  if (!problem) {
    const defects = await sandboxDefects(session.home, session.environment().shell);
    if (defects.length === 0) return { status: "ok", detail: "commands are confined" };
    return {
      status: "warning",
      detail: `The sandbox starts, but does not treat these as it should: ${defects.join(", ")}.`,
      mend: "Please report this. Until then, --sandbox docker confines commands another way.",
    };
  }
  return {
    status: mode === "os" ? "problem" : "warning",
    detail: `Commands cannot be confined: ${problem}`,
    mend: "Until then, a run with --approve auto, --allow or a gate is refused, unless it has --sandbox process.",
  };
}

async function git(session: Session): Promise<CheckOutcome> {
  const asked = gitWith(session.environment().shell)(session.cwd, ["--version"], { timeout: TIMEOUT_MS });
  const version = await asked.then(line, () => "");
  if (version) return { status: "ok", detail: oneLine(version, 100) };
  return { status: "warning", detail: "No working git is on PATH, and the demo needs it.", mend: "Install git." };
}

async function keys(session: Session): Promise<CheckOutcome> {
  const { shell, folder_keys: found } = session.environment();
  if (found?.tracked) return { status: "warning", detail: whyUnused(found), mend: keyAdvice(session.home) };
  const { passEnv = [] } = loadConfig(session.home);
  const withheld = credentialsIn(shell).flatMap(({ name }) => (passEnv.includes(name) ? [] : name));
  const facts = [
    found ? `${found.names.join(", ")} from ${found.path}` : "none from this folder's .env",
    withheld.length > 0 && `withheld from commands, unless --pass-env: ${withheld.join(", ")}`,
  ];
  return { status: "ok", detail: facts.filter(Boolean).join("; ") };
}

async function model(session: Session, isLive: boolean): Promise<CheckOutcome> {
  const variables = session.environment().settings;
  const named = variables.OUTLAST_MODEL || loadConfig(session.home).model;
  let chosen: string;
  try {
    chosen = chosenModel(session, variables).name;
  } catch (error) {
    // With none named, each run can still name its own.
    return failure(named ? "problem" : "warning", error, "Name a model from `outlast models`.");
  }

  const { provider, id, key, url } = endpointOf(chosen, variables);
  const { kind, keyVariable, urlVariable } = PROVIDERS[provider];
  if (provider === "script") return { status: "ok", detail: `${chosen}, replies: ${readScript(id).length}` };
  if (isLive) return { status: "ok", detail: chosen };
  if (provider === "llama") return onDeviceModel(session, id);
  if (provider === "bedrock" && !key)
    return { status: "ok", detail: `${chosen}; AWS credentials are named, and --live tries them` };
  if (kind !== "self-hosted")
    return {
      status: "ok",
      detail: `${chosen}; ${key ? `${keyVariable} is set, and --live tries it` : "no key needed"}`,
    };

  const { origin } = new URL(url);
  if (await tryFetch(`${origin}/v1/models`)) return { status: "ok", detail: `${chosen}, at ${origin}` };
  const mend = `Start the model's server, or correct ${urlVariable}.`;
  return { status: "problem", detail: `Nothing answers for ${chosen} at ${origin}.`, mend };
}

function onDeviceModel(session: Session, id: string): CheckOutcome {
  const { settings } = session.environment();
  llamaContext(settings);
  const program = findProgram(LLAMA, session.home, settings);
  const hasWeights = isDownloaded(session.home, id);
  const server = program ? `${LLAMA.name} is at ${program}` : `${LLAMA.name} is not installed yet`;
  const detail = `llama/${id} is ${hasWeights ? "downloaded" : "not downloaded yet"}, and ${server}`;
  if (program && hasWeights) return { status: "ok", detail };
  const mend = "The first run fetches what is missing. To do that now, run `outlast doctor --live`.";
  return { status: "warning", detail: `${detail}.`, mend };
}

function tryFetch(url: string): Promise<Response | undefined> {
  return fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => undefined);
}
