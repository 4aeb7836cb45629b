import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { OutlastError, UsageError } from "../../engine/errors.js";
import type { Variables } from "../../engine/models.js";
import { shellWord } from "../../engine/shell.js";
import { attempt, demand, type Keeper } from "./keeper.js";

const cron: Keeper = {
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
    await demand(env, ["crontab", "-"], Buffer.concat([others, Buffer.from(line)]));
    return "your crontab";
  },
  async uninstall(name, env) {
    const { others, had } = await crontabWithout(name, env);
    if (had) await demand(env, ["crontab", "-"], others);
    return had;
  },
};

/** The other lines are kept byte for byte. A table that cannot be read is never taken for an empty one. */
async function crontabWithout(name: string, env: Variables): Promise<{ others: Buffer; had: boolean }> {
  const { failed, stdout, stderr } = await attempt(env, ["crontab", "-l"]);
  if (failed && !/no crontab|No such file/i.test(stderr)) throw new OutlastError(`\`crontab -l\` failed: ${stderr}`);
  const lines = stdout.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [];
  const kept = lines.filter((line) => !line.trimEnd().endsWith(`# ${name}`));
  return { others: Buffer.from(kept.join("").replace(/[^\n]$/, "$&\n"), "latin1"), had: kept.length < lines.length };
}

const launchd: Keeper = {
  async install({ name, launcher, args, minutes }, env) {
    const text = (value: string): string =>
      `<string>${value.replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`)}</string>`;
    const path = save(plistOf(name, env), [
      '<?xml version="1.0" encoding="UTF-8"?>',
      '<plist version="1.0"><dict>',
      `<key>Label</key>${text(name)}`,
      `<key>ProgramArguments</key><array>${[launcher, ...args].map(text).join("")}</array>`,
      "<key>RunAtLoad</key><true/>",
      ...(minutes ? [`<key>StartInterval</key><integer>${minutes * 60}</integer>`] : []),
      // The service must outlive the command that starts it.
      "<key>AbandonProcessGroup</key><true/>",
      "</dict></plist>",
    ]);
    await attempt(env, ["launchctl", "bootout", `${domain()}/${name}`]);
    await demand(env, ["launchctl", "bootstrap", domain(), path]);
    return path;
  },
  async uninstall(name, env) {
    if (!existsSync(plistOf(name, env))) return false;
    await attempt(env, ["launchctl", "bootout", `${domain()}/${name}`]);
    rmSync(plistOf(name, env));
    return true;
  },
};

const systemd: Keeper = {
  async install({ name, launcher, args }, env) {
    // Through sh, because systemd refuses a quote or a backslash in a program's own path.
    const program = `/bin/sh "${launcher.replace(/[\\"]/g, "\\$&").replace(/[%$]/g, "$&$&")}"`;
    const path = save(unitOf(name, env), [
      ...["[Unit]", "Description=Outlast's background service", ""],
      // The command returns once the service is up, and the service stays in the unit's control group.
      ...["[Service]", "Type=oneshot", "RemainAfterExit=yes", `ExecStart=${program} ${args.join(" ")}`, ""],
      ...["[Install]", "WantedBy=default.target"],
    ]);
    await demand(env, ["systemctl", "--user", "enable", `${name}.service`]).catch((error: unknown) => {
      rmSync(path);
      throw error;
    });
    return path;
  },
  async uninstall(name, env) {
    if (!existsSync(unitOf(name, env))) return false;
    await demand(env, ["systemctl", "--user", "disable", `${name}.service`]);
    rmSync(unitOf(name, env));
    return true;
  },
};

const schtasks: Keeper = {
  async install({ name, launcher, args, minutes = 1 }, env) {
    const when = minutes < 1440 ? ["/SC", "MINUTE", "/MO", String(minutes)] : ["/SC", "DAILY"];
    await demand(env, ["schtasks", "/Create", "/F", "/TN", name, "/TR", `"${launcher}" ${args.join(" ")}`, ...when]);
    return `the scheduled task ${name}`;
  },
  async uninstall(name, env) {
    if ((await attempt(env, ["schtasks", "/Query", "/TN", name])).failed) return false;
    await demand(env, ["schtasks", "/Delete", "/F", "/TN", name]);
    return true;
  },
};

export const KEEPERS = { cron, launchd, systemd, schtasks };

function domain(): string {
  return `gui/${process.getuid?.()}`;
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
