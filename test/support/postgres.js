import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { reservePort } from "./ports.js";

const PROGRAMS = spawnSync("pg_config", ["--bindir"], { encoding: "utf8" }).stdout?.trim();
/** PostgreSQL refuses to run as root. */
const NOBODY = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

export const NO_POSTGRES = !process.env.CI && !existsSync(`${PROGRAMS}/initdb`);

/** A real server on loopback, with data of its own. */
export class Postgres {
  databases = 0;

  static async start() {
    const server = new Postgres();
    server.folder = mkdtempSync(join(tmpdir(), "outlast-postgres-"));
    if (NOBODY.uid) chownSync(server.folder, NOBODY.uid, NOBODY.gid);
    // On macOS the server does not start without a locale.
    server.options = { ...NOBODY, cwd: server.folder, env: { LC_ALL: "C" }, stdio: "ignore" };
    // In English, as most servers are, `a/1` does not sort between `a/` and `a0`.
    const locale = ["--locale-provider=icu", "--icu-locale=en-US-u-ka-shifted", "--encoding=UTF8"];
    execFileSync(
      `${PROGRAMS}/initdb`,
      ["-D", ".", "-U", "outlast", "-A", "trust", "--no-sync", ...locale],
      server.options,
    );
    server.port = await reservePort();
    await server.up();
    return server;
  }

  url(database) {
    return `postgres://outlast:planted-password@127.0.0.1:${this.port}/${database}`;
  }

  /** The address of a new, empty database. */
  async database() {
    const name = `test_${++this.databases}`;
    await this.query(`create database ${name}`);
    return this.url(name);
  }

  async query(text, url = this.url("postgres")) {
    const client = new pg.Client(url);
    await client.connect();
    return client.query(text).finally(() => client.end());
  }

  async up() {
    const args = ["-D", ".", "-h", "127.0.0.1", "-p", String(this.port), "-k", ""];
    this.process = spawn(`${PROGRAMS}/postgres`, args, this.options);
    for (let tries = 0; !(await this.query("select").catch(() => false)); tries++) {
      if (tries > 600) throw new Error("PostgreSQL did not start.");
      await sleep(50);
    }
  }

  /** With no checkpoint and no farewell, as in a crash. */
  async down() {
    if (this.process.kill("SIGQUIT")) await once(this.process, "exit");
  }

  async stop() {
    await this.down();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
