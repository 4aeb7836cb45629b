import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { OutlastError, shellWord, UsageError, type Variables } from "#engine";

export interface SchedulerEntry {
  /** The same for one purpose and one data folder, which is how a second install finds the first. */
  name: string;
  /** A script that runs `outlast` with its arguments. */
  launcher: string;
  args: string[];
  /** Without it, the entry runs at login. */
  minutes?: number;
  /** The command keeps running. It is started at once, and again whenever it ends. */
  keepAlive?: boolean;
}

/** One of the system's own schedulers. It touches no entry but the one named. */
interface SystemScheduler {
  /** Returns where the entry is. */
  install(entry: SchedulerEntry, env: Variables): Promise<string>;
  /** Returns whether there was one. */
  uninstall(name: string, env: Variables, options: Pick<SchedulerEntry, "keepAlive">): Promise<boolean>;
}

const cron: SystemScheduler = {
  async install({ name, launcher, args, minutes = 1 }, env) {
    const hours = minutes / 60;
    if (60 % minutes !== 0 && (!Number.isInteger(hours) || 24 % hours !== 0))
      throw new UsageError(
        "--every: cron needs minutes that divide an hour or hours that divide a day, such as 5m or 6h.",
      );
    const when = minutes < 60 ? `*/${minutes} *` : hours < 24 ? `0 */${hours}` : "0 0";
    // To cron, a bare percent sign ends the command.
    const line = `${when} * * * ${shellWord(launcher).replaceAll("%", "'\\%'")} ${args.join(" ")} # ${name}\n`;
    const { others } = await crontabWithout(name, env);
    await run(env, ["crontab", "-"], Buffer.concat([others, Buffer.from(line)]));
    return "your crontab";
  },
  async uninstall(name, env) {
    const { others, had } = await crontabWithout(name, env);
    if (had) await run(env, ["crontab", "-"], others);
    return had;
  },
};

/** The other lines are kept byte for byte. A table that cannot be read is never taken for an empty one. */
async function crontabWithout(name: string, env: Variables): Promise<{ others: Buffer; had: boolean }> {
  const { failed, stdout, stderr } = await tryRun(env, ["crontab", "-l"]);
  if (failed && !/no crontab|No such file/i.test(stderr)) throw new OutlastError(`\`crontab -l\` failed: ${stderr}`);
  const lines = stdout.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
  const kept = lines.filter((line) => !line.trimEnd().endsWith(`# ${name}`));
  return { others: Buffer.from(kept.join("").replace(/[^\n]$/, "$&\n"), "latin1"), had: kept.length < lines.length };
}

const RESTART_SECONDS = 5;
const DOMAIN = `gui/${process.getuid?.()}`;

const launchd: SystemScheduler = {
  async install({ name, launcher, args, minutes, keepAlive }, env) {
    const text = (value: string): string =>
      `<string>${value.replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`)}</string>`;
    const path = save(plistOf(name, env), [
      '<?xml version="1.0" encoding="UTF-8"?>',
      '<plist version="1.0"><dict>',
      `<key>Label</key>${text(name)}`,
      `<key>ProgramArguments</key><array>${[launcher, ...args].map(text).join("")}</array>`,
      "<key>RunAtLoad</key><true/>",
      ...(minutes ? [`<key>StartInterval</key><integer>${minutes * 60}</integer>`] : []),
      ...(keepAlive ? ["<key>KeepAlive</key><true/>"] : []),
      // The service must outlive the command that starts it.
      "<key>AbandonProcessGroup</key><true/>",
      "</dict></plist>",
    ]);
    await tryRun(env, ["launchctl", "bootout", `${DOMAIN}/${name}`]);
    await run(env, ["launchctl", "bootstrap", DOMAIN, path]);
    return path;
  },
  async uninstall(name, env) {
    if (!existsSync(plistOf(name, env))) return false;
    await tryRun(env, ["launchctl", "bootout", `${DOMAIN}/${name}`]);
    rmSync(plistOf(name, env));
    return true;
  },
};

const systemd: SystemScheduler = {
  async install({ name, launcher, args, keepAlive }, env) {
    // Through sh, because systemd refuses a quote or a backslash in a program's own path.
    const program = `/bin/sh "${launcher.replace(/[\\"]/g, "\\$&").replace(/[%$]/g, "$&$&")}"`;
    // Either command may start the service, which then stays in the unit's control group, and must outlive it.
    const lifetime = keepAlive
      ? ["Restart=always", `RestartSec=${RESTART_SECONDS}`, "KillMode=process"]
      : ["Type=oneshot", "RemainAfterExit=yes"];
    const path = save(unitOf(name, env), [
      ...["[Unit]", `Description=Outlast's ${keepAlive ? "web server" : "background service"}`, ""],
      ...["[Service]", ...lifetime, `ExecStart=${program} ${args.join(" ")}`, ""],
      ...["[Install]", "WantedBy=default.target"],
    ]);
    await run(env, ["systemctl", "--user", "enable", `${name}.service`]).catch((error: unknown) => {
      rmSync(path);
      throw error;
    });
    if (keepAlive) await run(env, ["systemctl", "--user", "restart", `${name}.service`]);
    return path;
  },
  async uninstall(name, env, { keepAlive }) {
    if (!existsSync(unitOf(name, env))) return false;
    await run(env, ["systemctl", "--user", "disable", ...(keepAlive ? ["--now"] : []), `${name}.service`]);
    rmSync(unitOf(name, env));
    return true;
  },
};

const schtasks: SystemScheduler = {
  async install({ name, launcher, args, minutes = 1 }, env) {
    const when = minutes < 1440 ? ["/SC", "MINUTE", "/MO", String(minutes)] : ["/SC", "DAILY"];
    await run(env, ["schtasks", "/Create", "/F", "/TN", name, "/TR", `"${launcher}" ${args.join(" ")}`, ...when]);
    return `the scheduled task ${name}`;
  },
  async uninstall(name, env) {
    if ((await tryRun(env, ["schtasks", "/Query", "/TN", name])).failed) return false;
    await run(env, ["schtasks", "/Delete", "/F", "/TN", name]);
    return true;
  },
};

export const SCHEDULERS = { cron, launchd, systemd, schtasks };

interface CommandResult {
  failed: boolean;
  stdout: Buffer;
  stderr: string;
}

/** Runs a scheduler's command. Only a program that cannot start throws. */
async function tryRun(env: Variables, [program = "", ...args]: string[], input?: Buffer): Promise<CommandResult> {
  const { execa } = await import("execa");
  const options = { env: { ...env, LC_ALL: "C" }, extendEnv: false, reject: false, stripFinalNewline: false } as const;
  const result = await execa(program, args, { ...options, input: input ?? "", encoding: "buffer", timeout: 30_000 });
  if (result.code) throw new OutlastError(`${program} cannot be run (${result.code}). Install it, or put it on PATH.`);
  return {
    failed: result.failed,
    stdout: Buffer.from(result.stdout),
    stderr: Buffer.from(result.stderr).toString().trim(),
  };
}

async function run(env: Variables, command: string[], input?: Buffer): Promise<void> {
  const { failed, stderr } = await tryRun(env, command, input);
  if (failed) throw new OutlastError(`\`${command.join(" ")}\` failed: ${stderr}`);
}

function plistOf(name: string, { HOME }: Variables): string {
  return join(HOME || homedir(), "Library/LaunchAgents", `${name}.plist`);
}

function unitOf(name: string, { HOME, XDG_CONFIG_HOME }: Variables): string {
  return join(XDG_CONFIG_HOME || join(HOME || homedir(), ".config"), "systemd/user", `${name}.service`);
}

function save(path: string, lines: string[]): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${lines.join("\n")}\n`);
  return path;
}
