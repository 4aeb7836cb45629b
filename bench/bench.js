import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { Outlast } from "../dist/lib/client/index.js";
import { locateHome } from "../dist/lib/system/home.js";
import { findTemporal, installTemporal } from "../dist/worker/temporal-program.js";
import { ModelServer } from "../test/support/model-server.js";

export const BIN = fileURLToPath(new URL("../bin/outlast.js", import.meta.url));
/** For programs and peers that are worth keeping between runs. */
export const CACHE = fileURLToPath(new URL("../node_modules/.cache/outlast", import.meta.url));

/** What a suite is given: an empty project, a home of its own, a loopback model, and a way to report. */
export class Bench {
  static async open() {
    const bench = new Bench();
    const cache = locateHome({ OUTLAST_HOME: CACHE });
    bench.folder = realpathSync(mkdtempSync(join(tmpdir(), "outlast-bench-")));
    bench.dir = join(bench.folder, "project");
    mkdirSync(bench.dir);
    bench.model = await ModelServer.start({ check: false });
    bench.env = {
      ...bench.model.env,
      PATH: process.env.PATH,
      HOME: bench.folder,
      OUTLAST_HOME: join(bench.folder, "home"),
      OUTLAST_MODEL: "local/m",
      OUTLAST_TEMPORAL_BIN: findTemporal(cache, process.env) ?? (await installTemporal(cache)),
    };
    bench.outlast = new Outlast({ cwd: bench.dir, env: bench.env });
    return bench;
  }

  cli(...args) {
    return execa(process.execPath, [BIN, ...args], { cwd: this.dir, env: this.env, extendEnv: false, stdin: "ignore" });
  }

  /** `goal` is `{ most }` or `{ least }`. */
  report(label, value, unit, { most, least } = {}) {
    const figure = `${Number(value.toPrecision(3)).toLocaleString("en-US")} ${unit}`;
    const verdict = value <= (most ?? Infinity) && value >= (least ?? -Infinity) ? "met" : "MISSED";
    const goal = most === undefined ? least !== undefined && `at least ${least}` : `at most ${most}`;
    console.log(`  ${label.padEnd(58)}${figure.padEnd(16)}${goal ? `${goal}: ${verdict}` : ""}`.trimEnd());
  }

  async close() {
    await this.outlast.service.stop();
    await this.outlast.close();
    await this.model.close();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

export function npmInstall(into, ...specs) {
  return execa("npm", ["install", "--prefix", into, "--ignore-scripts", "--no-audit", "--no-fund", ...specs]);
}

export async function seconds(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** The median of `count` measurements, made one after another. */
export async function median(count, measure) {
  const values = [];
  for (let round = 0; round < count; round++) values.push(await measure(round));
  return medianOf(values);
}

export function medianOf(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** User and system time, in seconds. It needs Linux. */
export function cpuOf({ pid }) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** The resident memory of the processes, in MB. */
export async function memoryOf(...pids) {
  const { stdout } = await execa("ps", ["-o", "rss=", "-p", pids.join(",")]);
  return stdout.split("\n").reduce((sum, kilobytes) => sum + Number(kilobytes) / 1024, 0);
}

/** The size of the files in a folder, at any depth, whose names match, in MB. */
export function megabytesIn(folder, pattern = /./) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => pattern.test(name));
  return names.map((name) => statSync(join(folder, name))).reduce((sum, s) => sum + (s.isFile() ? s.size : 0), 0) / 1e6;
}
