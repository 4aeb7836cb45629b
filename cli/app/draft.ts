import { type FleetOptions, type Outlast, OutlastError, type StrategyInfo } from "../../lib/client/index.js";
import { randomSeed } from "../../lib/client/seed.js";
import { DEFAULT_FLEET, DEFAULT_STRATEGY } from "../../lib/kinds/fleet/client/fleets.js";
import { parseFleet } from "../../lib/kinds/fleet/members.js";

export interface AgentGroup {
  label: string;
  count: number;
}

/** The settings of the next fleet: the saved ones, with the changes made since. */
export class FleetDraft {
  values: FleetOptions;
  /** Why a fleet could not start with them. */
  problem: string | undefined;
  strategies: StrategyInfo[] = [];
  private saved: FleetOptions;

  constructor(private readonly outlast: Outlast) {
    this.saved = outlast.settings.saved().fleet;
    this.values = this.saved;
  }

  get strategy(): string {
    return this.values.strategy ?? DEFAULT_STRATEGY;
  }

  get fleet(): string {
    return this.values.fleet ?? DEFAULT_FLEET;
  }

  get isSaved(): boolean {
    return this.values === this.saved;
  }

  /** A part that cannot be read is kept as typed, so that it can be fixed. */
  get groups(): AgentGroup[] {
    return this.fleet.split(",").map((part) => {
      try {
        const agents = parseFleet(part);
        return { label: String(agents[0]?.label), count: agents.length };
      } catch {
        return { label: part.trim(), count: 1 };
      }
    });
  }

  /** For `fleets.start`, which would fill a cleared seed with the saved one. */
  get options(): FleetOptions {
    return { ...this.values, seed: this.values.seed ?? randomSeed() };
  }

  async change(changes: FleetOptions): Promise<void> {
    this.values = { ...this.values, ...changes };
    await this.check();
  }

  /** Options belong to one strategy. */
  async useStrategy(strategy: string): Promise<void> {
    if (strategy === this.strategy) return;
    const isSaved = strategy === (this.saved.strategy ?? DEFAULT_STRATEGY);
    return this.change({ strategy, options: isSaved ? this.saved.options : undefined });
  }

  useGroups(groups: readonly AgentGroup[]): Promise<void> {
    const fleet = groups.map(({ label, count }) => (count > 1 ? `${label}*${count}` : label)).join(",");
    parseFleet(fleet);
    return this.change({ fleet });
  }

  async check(): Promise<void> {
    if (this.strategies.length === 0) this.strategies = await this.outlast.fleets.strategies();
    this.problem = await this.problemWith(this.options);
  }

  problemWith(options: FleetOptions): Promise<string | undefined> {
    return this.outlast.fleets.check(options).then(
      () => undefined,
      (error: unknown) => (error instanceof OutlastError ? error.message : Promise.reject(error)),
    );
  }

  /** Returns the file's path. */
  async save(): Promise<string> {
    const path = await this.outlast.settings.save({ fleet: this.values });
    this.saved = this.values;
    return path;
  }
}
