import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import { messageOf, printable, UsageError } from "#engine";
import { STRATEGIES } from "../../../../workflows/fleet/strategies/index.js";
import { Extensions } from "../../../client/extensions.js";
import type { Session } from "../../../client/session.js";
import { hashOf } from "../../../store/blobs.js";
import type { StrategySource } from "../model.js";
import { evaluateStrategy } from "../own-strategy.js";
import type { Strategy } from "../strategy.js";

const MAX_BYTES = 100_000;

export interface StrategyInfo {
  name: string;
  summary: string;
  min_agents: number;
  /** A JSON Schema. */
  options: Record<string, unknown>;
  /** Only a user's own has one. */
  path?: string;
}

interface Found {
  strategy: Strategy;
  source?: StrategySource;
}

/** A file that does not load is reported, and the others are listed. */
export async function listStrategies(session: Session): Promise<StrategyInfo[]> {
  const { found, problems } = await findStrategies(session);
  for (const problem of problems) session.notice(problem);
  return found.map(({ strategy: { name, summary, minAgents = 1, options }, source }) => ({
    name,
    summary,
    min_agents: minAgents,
    options: z.toJSONSchema(options, { io: "input", unrepresentable: "any" }),
    path: source?.path,
  }));
}

export async function strategyNamed(session: Session, name: string): Promise<Found> {
  const strategy = STRATEGIES.find((known) => known.name === name);
  if (strategy) return { strategy };

  const { found, problems } = await findStrategies(session);
  const own = found.find((known) => known.strategy.name === name);
  if (own) return own;
  const names = found.map((known) => known.strategy.name).join(", ");
  throw new UsageError([`There is no strategy named "${name}". The strategies are ${names}.`, ...problems].join("\n"));
}

async function findStrategies(session: Session): Promise<{ found: Found[]; problems: string[] }> {
  const folder = join(session.home.config, "strategies");
  const files = existsSync(folder) ? readdirSync(folder).filter((name) => /^[^.].*(?<!\.d)\.[jt]s$/.test(name)) : [];
  const found: Found[] = STRATEGIES.map((strategy) => ({ strategy }));
  const problems: string[] = [];
  const added = (await new Extensions(session).list()).loaded.flatMap(({ strategies }) => strategies);
  for (const path of [...files.sort().map((name) => join(folder, name)), ...added]) {
    try {
      const source = await compile(path);
      const strategy = evaluateStrategy(source.code);
      const twin = found.find((known) => known.strategy.name === strategy.name);
      if (twin) throw new Error(`The name ${strategy.name} is taken by ${twin.source?.path ?? "a built-in strategy"}.`);
      found.push({ strategy, source });
    } catch (error) {
      const [why = ""] = stripVTControlCharacters(messageOf(error)).split("\nCaused by:");
      problems.push(printable(`${path} was not loaded. ${why.trim()}`));
    }
  }
  return { found, problems };
}

async function compile(path: string): Promise<StrategySource> {
  if (statSync(path).size > MAX_BYTES) throw new Error("It is over 100 KB.");
  const text = new TextDecoder().decode(readFileSync(path));
  if (text.includes("\0")) throw new Error("It is not UTF-8 text. Save it as UTF-8.");
  const { transform } = await import("@swc/core");
  const { code } = await transform(text, {
    swcrc: false,
    jsc: { parser: { syntax: "typescript" }, target: "es2022" },
    module: { type: "commonjs" },
  });
  return { path, sha256: hashOf(text), code };
}
