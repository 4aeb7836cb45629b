import { chmodSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseDuration, shellWord, UsageError } from "#engine";
import { hashOf } from "../../store/blobs.js";
import { privateFolder, writePrivate } from "../../system/home.js";
import { packagePath } from "../../system/installation.js";
import type { Session } from "../session.js";
import { SCHEDULERS, type SchedulerEntry } from "./schedulers.js";

export const TICK_SCHEDULERS = ["cron", "launchd", "schtasks"] as const;
export const LOGIN_SCHEDULERS = ["systemd", "launchd"] as const;

type Scheduler = keyof typeof SCHEDULERS;
type Purpose = "tick" | "service" | "serve";

const BIN = packagePath("bin/outlast.js");
/** A system scheduler passes on almost no environment, and these locate Outlast's files and programs. */
const INHERITED = /^(PATH|HOME|XDG_(CONFIG|DATA|STATE|CACHE)_HOME|OUTLAST_(HOME|TEMPORAL_BIN))$/;
const DEFAULTS: Record<Purpose, Scheduler> =
  process.platform === "darwin"
    ? { tick: "launchd", service: "launchd", serve: "launchd" }
    : { tick: process.platform === "win32" ? "schtasks" : "cron", service: "systemd", serve: "systemd" };

export interface Installation {
  scheduler: Scheduler;
  /** Where the entry is. Null once it has been removed. */
  entry: string | null;
  /** False when there was nothing to remove. */
  changed: boolean;
}

/** Registers Outlast with the system's scheduler. Each data folder has at most one entry for each purpose. */
export class Autostart {
  constructor(private readonly session: Session) {}

  /** `every` is seconds or a duration, in whole minutes. */
  async installTick(every: number | string = 300, scheduler?: (typeof TICK_SCHEDULERS)[number]): Promise<Installation> {
    const minutes = (parseDuration(String(every)) ?? 0) / 60_000;
    if (!Number.isInteger(minutes) || minutes < 1 || minutes > 1440)
      throw new UsageError(`--every must be whole minutes up to a day, such as 300 or 5m, not "${every}".`);
    return this.install("tick", { args: ["tick"], minutes }, scheduler);
  }

  installService(scheduler?: (typeof LOGIN_SCHEDULERS)[number]): Promise<Installation> {
    return this.install("service", { args: ["service", "start"] }, scheduler);
  }

  /** Keeps `outlast serve` running with these flags, whose paths must be absolute. */
  installServer(flags: readonly string[], scheduler?: (typeof LOGIN_SCHEDULERS)[number]): Promise<Installation> {
    // Quiet, because the output goes to a log.
    return this.install("serve", { args: ["serve", "--quiet"], keepAlive: true, flags }, scheduler);
  }

  async uninstall(purpose: Purpose, scheduler: Scheduler = DEFAULTS[purpose]): Promise<Installation> {
    const [name, { shell }] = [this.nameFor(purpose), this.session.environment()];
    const changed = await SCHEDULERS[scheduler].uninstall(name, shell, { keepAlive: purpose === "serve" });
    rmSync(this.launcherFor(purpose, scheduler), { force: true });
    return { scheduler, entry: null, changed };
  }

  private async install(
    purpose: Purpose,
    { flags = [], ...what }: Omit<SchedulerEntry, "name" | "launcher"> & { flags?: readonly string[] },
    scheduler: Scheduler = DEFAULTS[purpose],
  ): Promise<Installation> {
    const launcher = this.launcherFor(purpose, scheduler);
    if (/[\n\r]/.test(launcher))
      throw new UsageError("No scheduler takes a path with a line break. Change OUTLAST_HOME.");
    const log = join(privateFolder(this.session.home.state), `${purpose}-last.log`);
    writePrivate(launcher, this.script(scheduler, log, flags));
    chmodSync(launcher, 0o700);
    const entry = { ...what, launcher, name: this.nameFor(purpose) };
    return {
      scheduler,
      entry: await SCHEDULERS[scheduler].install(entry, this.session.environment().shell),
      changed: true,
    };
  }

  /**
   * The script keeps only its latest output, so cron sends no mail and no log grows. It holds the user's `flags`,
   * which each scheduler would quote in its own way.
   */
  private script(scheduler: Scheduler, log: string, flags: readonly string[]): string {
    const { cwd } = this.session;
    const variables = Object.entries(this.session.environment().shell).flatMap(([name, value]) => {
      if (!value || !INHERITED.test(name)) return [];
      const isPath = name.endsWith("HOME") || (name.endsWith("BIN") && value.includes("/"));
      return { name, value: isPath ? resolve(cwd, value) : value };
    });
    if (scheduler === "schtasks") {
      const quoted = (text: string): string => `"${text.replaceAll("%", "%%")}"`;
      const settings = variables.map(({ name, value }) => `set ${quoted(`${name}=${value}`)}`);
      const command = `${quoted(process.execPath)} ${quoted(BIN)} %* >${quoted(log)} 2>&1`;
      return ["@echo off", ...settings, command, ""].join("\r\n");
    }
    const settings = variables.map(({ name, value }) => `export ${name}=${shellWord(value)}`);
    const args = ['"$@"', ...flags.map(shellWord)].join(" ");
    const command = `exec ${shellWord(process.execPath)} ${shellWord(BIN)} ${args} >${shellWord(log)} 2>&1`;
    return ["#!/bin/sh", ...settings, command, ""].join("\n");
  }

  private nameFor(purpose: Purpose): string {
    return `outlast-${purpose}-${hashOf(this.session.home.data).slice(0, 8)}`;
  }

  private launcherFor(purpose: Purpose, scheduler: Scheduler): string {
    return join(
      privateFolder(this.session.home.data),
      `${purpose}-${scheduler}.${scheduler === "schtasks" ? "cmd" : "sh"}`,
    );
  }
}
