import { inspect } from "node:util";
import { type Fields, messageOf } from "#engine";

type Level = "info" | "warn" | "error";

/** The service's processes share one log: their standard error. In plain text, only an error shows its fields. */
export function log(message: string, fields: Fields = {}, level: Level = "info"): void {
  const time = new Date().toISOString();
  const details = level === "error" ? ` ${inspect(fields)}` : "";
  const line =
    process.env.OUTLAST_LOG_FORMAT === "json"
      ? JSON.stringify({ time, level, pid: process.pid, message, ...fields }, jsonReplacer)
      : `${time} [${process.pid}] ${message}${details}`;
  process.stderr.write(`${line}\n`);
}

/** For work that will be tried again anyway. */
export function logFailure(what: string): (error: unknown) => void {
  return (error) => log(`${what}: ${messageOf(error)}`, {}, "warn");
}

function jsonReplacer(_key: string, value: unknown): unknown {
  return value instanceof Error ? value.stack : typeof value === "bigint" ? String(value) : value;
}
