import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect } from "vitest";
import { test } from "../support/stack.js";

/** Leaves nothing on PATH but stand-ins, so that the machine's own schedulers cannot be reached. Gives their folder. */
function standIns(stack, programs) {
  const folder = join(stack.outside, "bin");
  mkdirSync(folder);
  for (const [name, body] of Object.entries(programs))
    writeFileSync(join(folder, name), `#!/bin/sh\ncd '${folder}'\n${body}\n`, { mode: 0o755 });
  stack.env.PATH = folder;
  stack.env.OUTLAST_HOME = join(stack.outside, "it's 100% $home & more");
  return folder;
}

const CRONTAB = `if [ "$1" = - ]; then /bin/cat > table
elif [ -e locked ]; then echo "not allowed" >&2; exit 1
elif [ -e table ]; then /bin/cat table
else echo "no crontab for you" >&2; exit 1; fi`;
const RECORDER = 'echo "$*" >> calls';

test("installing a tick twice leaves one entry that works, and uninstalling leaves the user's own", async ({
  fresh,
}) => {
  const table = join(standIns(fresh, { crontab: CRONTAB }), "table");
  const { autostart } = fresh.outlast;
  await autostart.installTick("2h", "cron");
  const theirs = Buffer.from("MAILTO=me\n\n# caf\xe9\n0 1 * * * outlast tick\n", "latin1");
  writeFileSync(table, Buffer.concat([theirs, readFileSync(table)]));

  expect((await fresh.cli("tick", "--install", "--every", "300", "--with", "cron")).exitCode).toBe(0);
  const [, command] = /^\*\/5 \* \* \* \* (.*)\n$/.exec(readFileSync(table).subarray(theirs.length).toString());
  expect(command).not.toMatch(/[^\\]%/);
  await execa("/bin/sh", ["-c", command.replaceAll("\\%", "%")], { env: {}, extendEnv: false });
  expect(readFileSync(join(fresh.env.OUTLAST_HOME, "state/tick-last.log"), "utf8")).toBe("Nothing is due.\n");

  for (const every of ["90", "7m", "soon"]) await expect(autostart.installTick(every, "cron")).rejects.toThrow("5m");
  expect(await autostart.uninstall("tick", "cron")).toMatchObject({ changed: true });
  expect(await autostart.uninstall("tick", "cron")).toMatchObject({ changed: false });
  writeFileSync(join(table, "../locked"), "");
  await expect(autostart.installTick(300, "cron")).rejects.toThrow("not allowed");
  expect(readFileSync(table)).toEqual(theirs);
});

test.for([
  ["systemd", ".config/systemd/user", `it's 100%% $$home & more`, "--user enable outlast-service-"],
  ["launchd", "Library/LaunchAgents", "it's 100% $home &#38; more", "bootstrap gui/"],
])(
  "installing the service twice with %s leaves one file beside the user's own",
  async ([scheduler, place, path, said], { fresh }) => {
    const bin = standIns(fresh, { systemctl: RECORDER, launchctl: RECORDER });
    const folder = join(fresh.env.HOME, place);
    const { entry } = await fresh.outlast.autostart.installService(scheduler);
    writeFileSync(join(folder, "theirs"), "");
    expect(await fresh.json("service", "install", "--with", scheduler)).toMatchObject({ entry });
    expect(readdirSync(folder)).toHaveLength(2);
    expect(readFileSync(entry, "utf8")).toContain(path);
    expect(readFileSync(join(bin, "calls"), "utf8")).toContain(said);
    await fresh.outlast.autostart.uninstall("service", scheduler);
    expect(readdirSync(folder)).toEqual(["theirs"]);
  },
);

test("a task is replaced by name, and a missing scheduler is named", async ({ fresh }) => {
  const bin = standIns(fresh, { schtasks: RECORDER });
  const { autostart } = fresh.outlast;
  await autostart.installTick(600, "schtasks");
  await autostart.uninstall("tick", "schtasks");
  const calls = /^\/Create \/F \/TN (\S+) \/TR ".*" tick \/SC MINUTE \/MO 10\n\/Query .*\n\/Delete \/F \/TN \1\n$/;
  expect(readFileSync(join(bin, "calls"), "utf8")).toMatch(calls);
  await expect(autostart.installService("systemd")).rejects.toThrow("systemctl cannot be run");
  expect(readdirSync(join(fresh.env.HOME, ".config/systemd/user"))).toEqual([]);
  expect(existsSync(join(fresh.env.OUTLAST_HOME, "data/tick-schtasks.cmd"))).toBe(false);
});

test.for([
  ["systemd", "Restart=always", /restart outlast-serve-.*disable --now outlast-serve-/s],
  ["launchd", "<key>KeepAlive</key><true/>", /bootstrap \S+ \S+outlast-serve-.*bootout \S+outlast-serve-/s],
])("a server installed with %s is kept running, and logs no token", async ([scheduler, kept, said], { fresh }) => {
  const bin = standIns(fresh, { systemctl: RECORDER, launchctl: RECORDER });
  const root = join(fresh.outside, "my $code's 100%");
  mkdirSync(root);
  const install = ["service", "install", "--with", scheduler, "--serve", "--port", "0", "--root", "../my $code's 100%"];
  expect((await fresh.cli(...install, "--host", "0.0.0.0")).stderr).toContain("--allow-http");
  expect(existsSync(join(bin, "calls"))).toBe(false);
  const { server } = await fresh.json(...install);
  expect(readFileSync(server.entry, "utf8")).toContain(kept);
  expect(readFileSync(server.entry, "utf8")).toMatch(/serve( |<\/string><string>)--quiet/);

  const inHome = (name) => join(fresh.env.OUTLAST_HOME, name);
  const options = { cwd: bin, extendEnv: false, env: {} };
  const running = execa(inHome(`data/serve-${scheduler}.sh`), ["serve", "--quiet"], options);
  const log = () => readFileSync(inHome("state/serve-last.log"), "utf8");
  await expect.poll(log).toContain(`Runs start inside ${root}.`);
  running.kill();
  await running;
  expect(log()).not.toContain(readFileSync(inHome("data/serve-token"), "utf8"));

  await fresh.cli("service", "uninstall", "--with", scheduler);
  expect(existsSync(server.entry)).toBe(false);
  expect(readFileSync(join(bin, "calls"), "utf8")).toMatch(said);
});
