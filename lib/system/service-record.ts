import { rmSync } from "node:fs";
import { type Home, privateFolder, readJson, statePath, writePrivate } from "./home.js";
import { packagePath, programPath } from "./installation.js";
import { isLocked } from "./lock.js";

export interface Build {
  version: string;
  built_at: number;
  /** The supervisor's entry point. */
  entry: string;
}

/** What the supervisor publishes about itself. It is valid only while the supervisor holds the lock. */
export interface ServiceRecord {
  phase: "installing" | "starting" | "ready";
  build: Build;
  supervisor: { pid: number };
  /** For an external cluster, only the address is known. */
  temporal?: { pid?: number; address: string; ui_url?: string };
  worker?: { pid: number };
  /** Why Temporal or the worker cannot start, while the supervisor keeps trying. */
  problem?: string;
  /** `outlast worker` stands in for the service, and serves only these. */
  roots?: string[];
}

export function thisBuild(): Build {
  const stamp = readJson<Omit<Build, "entry">>(packagePath("dist/build.json"));
  if (!stamp) throw new Error("Outlast has not been built. Run `npm run build`.");
  return { ...stamp, entry: programPath("supervisor") };
}

export class ServiceFiles {
  readonly lock: string;
  readonly log: string;
  private readonly record: string;

  constructor(home: Home) {
    privateFolder(home.state);
    this.lock = statePath(home, "service.lock");
    this.log = statePath(home, "service.log");
    this.record = statePath(home, "service.json");
  }

  isHeld(): boolean {
    return isLocked(this.lock);
  }

  read(): ServiceRecord | undefined {
    return this.isHeld() ? readJson<ServiceRecord>(this.record) : undefined;
  }

  publish(record: ServiceRecord): void {
    writePrivate(this.record, JSON.stringify(record));
  }

  retract(): void {
    rmSync(this.record, { force: true });
  }
}
