import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import type { McpServers, ServedHarness, TurnSpec, Variables } from "#engine";
import { KEY_VARIABLES, PROVIDERS, UsageError } from "#engine";
import { openStore, type Store } from "../store/store.js";
import type { Environment } from "../system/handover.js";
import type { Home } from "../system/home.js";
import { isFolder } from "../system/home.js";
import { homeEnvironment, homeFor, loadEnvironment, loadMcpServers } from "../system/settings.js";
import { Service } from "./service.js";

/** What the parts of one client share: its folder, its environment, the service, and the store, opened on first use. */
export class Session {
  readonly cwd: string;
  readonly service: Service = new Service(this);
  /** What `registerBackend` has added. */
  readonly backends = new Map<string, ServedHarness>();
  /** What must be closed before the store is. */
  readonly dependents = new Set<{ close(): Promise<void> }>();
  private readonly noticed = new Set<string>();
  private cachedHome: Home | undefined;
  private opened: Promise<Store> | undefined;

  constructor(
    cwd: string,
    private readonly variables: Variables,
    /** Progress and warnings, for a person to read. */
    readonly notice: (text: string) => void,
    /** One line that replaces the one before. Without it, there is a notice now and then. */
    readonly progress?: (line: string, stop?: () => void) => void,
  ) {
    if (!isFolder(cwd)) throw new UsageError(`The cwd ${resolve(cwd)} is not a folder.`);
    this.cwd = realpathSync.native(cwd);
  }

  get home(): Home {
    this.cachedHome ??= homeFor(this.variables);
    return this.cachedHome;
  }

  environment(): Environment {
    return loadEnvironment(this.home, this.cwd, this.variables);
  }

  /** The settings that pick a provider where the user names none. A folder's keys count only if the user has no key. */
  preferred(settings: Variables): Variables {
    const { names = [], tracked } = this.environment().folder_keys ?? {};
    const own = Object.fromEntries(Object.entries(settings).filter(([name]) => tracked || !names.includes(name)));
    return KEY_VARIABLES.some((name) => own[name]) ? own : settings;
  }

  /** For what would otherwise be said at each turn, or for each model of a fleet. */
  noticeOnce(text: string): void {
    if (!this.noticed.has(text)) this.notice(text);
    this.noticed.add(text);
  }

  async store(): Promise<Store> {
    const { home, variables, notice } = this;
    this.opened ??= openStore(home, homeEnvironment(home, variables).settings, notice);
    return this.opened;
  }

  async close(): Promise<void> {
    await Promise.all([...this.dependents].map((dependent) => dependent.close()));
    const store = await this.opened?.catch(() => undefined);
    this.opened = undefined;
    await store?.close();
  }
}

/** This client's environment, for a run with this spec. `added` are the caller's own MCP servers. */
export function environmentFor(session: Session, spec: TurnSpec, added?: McpServers, setup?: object): Environment {
  const environment = session.environment();
  const { path, names = [], tracked } = environment.folder_keys ?? {};
  const used = tracked ? [] : names.filter((name) => mayUseKey(name, spec, setup));
  if (used.length > 0) session.noticeOnce(`Using ${used.join(", ")} from ${path}.`);
  for (const name of spec.pass_env ?? [])
    if (!environment.settings[name]) session.noticeOnce(`${name} is not set, so --pass-env cannot pass it.`);
  if (!spec.mcp_servers) return environment;
  return { ...environment, mcp_servers: mcpServersFor(session, spec, added), added_mcp_servers: added };
}

/** Searches the JSON, because each kind keeps its models in other fields. A resumed fleet's setup is not passed. */
function mayUseKey(name: string, spec: TurnSpec, setup?: object): boolean {
  const [provider] = Object.entries(PROVIDERS).find(([, { keyVariable }]) => keyVariable === name) ?? [];
  const isForTool = spec.search === provider || (spec.images && provider === "openai") || spec.pass_env?.includes(name);
  return isForTool || (!setup && spec.roots.length === 0) || JSON.stringify([spec, setup]).includes(`"${provider}/`);
}

/** Where two have one name, the configuration's wins: only there can the user mark tools as safe. */
export function mcpServersFor(session: Session, { roots, cwd }: TurnSpec, added?: McpServers): McpServers {
  const variables = { ...session.environment().settings, workspaceFolder: roots[0] ?? cwd };
  return { ...added, ...loadMcpServers(session.home, variables) };
}
