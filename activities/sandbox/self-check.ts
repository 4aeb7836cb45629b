// What `doctor` tries in a sandbox that starts: the things that a system may do otherwise than expected.

import { once } from "node:events";
import { existsSync, mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { delimiter, isAbsolute, join } from "node:path";
import { oneLine, type Variables } from "#engine";
import { type Home, privateFolder, unstoredId } from "../../lib/system/home.js";
import { scratchFolder } from "../../lib/system/leftovers.js";
import { wrappersFor } from "./caches.js";
import { Command, endCommands } from "./commands.js";
import { tempPath } from "./confinement.js";
import { shell } from "./execute.js";
import type { Confinement } from "./job.js";

const TIMEOUT_MS = 20_000;
/** More than a pipe holds. */
const LONG_WRITE_BYTES = 100_000;
/** Prints `open` or `closed` for an address, at which it first listens itself if it is told to. */
const CONNECT = `const net = require("node:net");
const [given, own] = process.argv.slice(1);
const say = (word) => process.stdout.write(word, () => process.exit());
const ask = (address) => net.connect(address).on("connect", () => say("open")).on("error", () => say("closed"));
const address = /^\\d+$/.test(given) ? { host: "127.0.0.1", port: Number(given) } : { path: given };
const server = net.createServer();
if (own) server.listen(address, () => ask(address.path ? address : { ...address, port: server.address().port }));
else ask(address);`;

/** What went wrong, if anything did. It connects only to servers that it has started. */
export async function sandboxDefects(home: Home, variables: Variables): Promise<string[]> {
  const owner = unstoredId();
  const scratch = realpathSync(privateFolder(scratchFolder(home, owner)));
  // Not in the home, since a socket's path must be short.
  const outside = realpathSync(mkdtempSync("/tmp/outlast-check-"));
  const wrappers = wrappersFor(outside, scratch, outside, {});
  const TMPDIR = tempPath(scratch, []);
  const env = { ...variables, TMPDIR, PATH: [wrappers, variables.PATH].filter(Boolean).join(delimiter) };
  const confinement: Confinement = {
    ...{ writable: [scratch], readOnly: [], absent: [], hidden: [], hosts: [] },
    temp: {
      folder: scratch,
      shown: [
        outside,
        process.execPath,
        ...(variables.PATH ?? "").split(delimiter).filter((path) => isAbsolute(path) && existsSync(path)),
      ],
    },
  };
  const servers = [createServer(), createServer()] as const;
  try {
    await once(servers[0].listen(0, "127.0.0.1"), "listening");
    await once(servers[1].listen(join(outside, "s")), "listening");
    const connect = (...args: string[]): string[] => [process.execPath, "-e", CONNECT, ...args];
    const checks: Array<[what: string, argv: string[], output: string]> = [
      ["mktemp", shell('echo made > "$(mktemp -d)/a" && echo made > "$(mktemp)" && printf made'), "made"],
      [
        "a long write",
        shell(`dd if=/dev/zero bs=${LONG_WRITE_BYTES} count=1 2>/dev/null`),
        "\0".repeat(LONG_WRITE_BYTES),
      ],
      ["writing to /dev/stderr", shell("printf written > /dev/stderr"), "written"],
      ["a command's own port", connect("0", "own"), "open"],
      ["a command's own Unix socket", connect(join(TMPDIR, "s"), "own"), "open"],
      ["a port of the machine's", connect(String((servers[0].address() as AddressInfo).port)), "closed"],
      ["a Unix socket of the machine's", connect(join(outside, "s")), "closed"],
    ];
    const defects = checks.map(async ([what, argv, expected]) => {
      const command = Command.reserve(home, owner);
      await command.start({ argv, cwd: "/", env, confinement, timeoutMs: TIMEOUT_MS });
      const outcome = await command.wait();
      if (outcome.how === "exited" && command.output() === expected) return [];
      const seen = outcome.how === "unstarted" ? outcome.cause : command.output().replaceAll("\0", "");
      return `${what} (${oneLine(seen, 100) || outcome.how})`;
    });
    return (await Promise.all(defects)).flat();
  } finally {
    for (const server of servers) server.close();
    await endCommands(home, owner);
    await rm(outside, { recursive: true, force: true });
  }
}
