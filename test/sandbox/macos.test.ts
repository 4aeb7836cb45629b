// The parts of the macOS sandbox that are text, and so can be checked on any system.
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { MKTEMP } from "../../dist/activities/sandbox/caches.js";
import { portsToClose, seatbelt } from "../../dist/activities/sandbox/seatbelt.js";
import { scratch } from "../support/stack.js";

const NETSTAT = `Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.50100        127.0.0.1.7233         ESTABLISHED
tcp4       0      0  127.0.0.1.7233         *.*                    LISTEN
tcp6       0      0  ::1.5432               *.*                    LISTEN
tcp46      0      0  *.3000                 *.*                    LISTEN
tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN
tcp4       0      0  127.0.0.1.49999        *.*                    LISTEN
udp4       0      0  *.5353                 *.*
`;

function folder() {
  const made = scratch("macos");
  onTestFinished(() => rmSync(made, { recursive: true }));
  return made;
}

/** The words that would be given to `env`. */
function wordsOf([shell, flag, script]) {
  const printing = script.replace("exec /usr/bin/env ", "printf '%s\\0' ");
  return execFileSync(shell, [flag, printing], { encoding: "utf8" }).split("\0").slice(0, -1);
}

test("every port in use is closed, except the proxy's and the run's own", () => {
  expect(portsToClose(NETSTAT, "", 49999)).toEqual([7233, 5432, 3000, 5353]);
  const own = "p7\ng7\nf20\nn*:3000\nf21\nn127.0.0.1:50100->127.0.0.1:7233\nf22\nn[::1]:5432\n";
  expect(portsToClose(NETSTAT, own, 49999)).toEqual([7233, 5432, 5353]);
  expect(portsToClose("", own, 49999)).toBe("all");
});

test("the profile closes the machine's ports, sockets and secrets, and opens the run's", () => {
  const user = folder();
  const [root, temp] = ["it's a project", "temp"].map((name) => join(user, name));
  for (const path of [`${root}/.git/hooks`, temp]) mkdirSync(path, { recursive: true });
  writeFileSync(`${root}/.env`, "");
  const confinement = {
    ...{ writable: [root, temp], readOnly: [`${root}/.git/hooks`], hidden: [`${root}/.env`], closed: [user] },
    ...{ absent: [], hosts: [], temp: { folder: temp, shown: [] } },
  };
  const wrap = (ports) =>
    wordsOf(seatbelt(["sh", "-c", 'echo "$TMPDIR"'], confinement, { id: "a", port: 49999, token: "t" }, ports));
  const words = wrap([7233]);
  const [program, flag, profile, shell, ...args] = words.slice(-6);
  expect([program, flag]).toEqual(["/usr/bin/sandbox-exec", "-p"]);
  expect(execFileSync(shell, args, { encoding: "utf8" })).toBe(`${temp}\n`);
  expect(words).toContainEqual(expect.stringMatching(/^HTTPS_PROXY=http:\/\/.*:t@localhost:49999$/));

  const outbound = (text) => text.split("\n").filter((line) => line.includes("network-outbound"));
  const proxy = '(allow network-outbound (remote ip "localhost:49999"))';
  expect(outbound(profile)).toEqual([
    '(allow network-outbound (remote ip "localhost:*"))',
    `(allow network-outbound (remote unix-socket (subpath "${temp}")))`,
    proxy,
    '(deny network-outbound (remote ip "localhost:7233"))',
    proxy,
  ]);
  expect(outbound(wrap("all").at(-4)).slice(-2)).toEqual(['(deny network-outbound (remote ip "localhost:*"))', proxy]);

  const rules = profile.split(/\n(?=\()/);
  const lastVerdict = (operation, path) =>
    rules.findLast((rule) => rule.includes(` ${operation}`) && rule.includes(`(subpath "${path}")`))?.match(/\w+/)[0];
  expect([user, root, `${root}/.env`].map((path) => lastVerdict("file-read*", path))).toEqual([
    "deny",
    "allow",
    "deny",
  ]);
  expect([temp, `${root}/.git/hooks`, "/tmp/claude"].map((path) => lastVerdict("file-write*", path))).toEqual([
    "allow",
    "deny",
    undefined,
  ]);
});

test("mktemp is given a template in TMPDIR, unless it has one", () => {
  const TMPDIR = folder();
  const mktemp = (...args) =>
    execFileSync("/bin/sh", ["-c", MKTEMP, "mktemp", ...args], {
      env: { TMPDIR },
      cwd: TMPDIR,
      encoding: "utf8",
    }).trim();
  const [file, named] = [mktemp(), mktemp("-dt", "my name")];
  expect([dirname(file), statSync(file).isFile(), statSync(named).isDirectory()]).toEqual([TMPDIR, true, true]);
  expect(named.slice(0, -10)).toBe(`${TMPDIR}/my name.`);
  expect(mktemp("-d", "own.XXXXXX")).toMatch(/^own\.\w{6}$/);
});
