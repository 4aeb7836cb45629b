import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, OutlastError, UsageError } from "#engine";
import type { Outlast, RunView } from "../../lib/client/index.js";
import { screensOf } from "../kinds.js";
import { GENERATOR } from "./html.js";

/** Writes a run's page, figures and CSV files, and returns their paths. It overwrites only an earlier report. */
export async function writeReport(outlast: Outlast, run: RunView, folder: string): Promise<string[]> {
  if (!folder.trim()) throw new UsageError("The report's folder is empty. Name one with --out.");
  const files = Object.entries(await filesOf(outlast, run)).map(([name, text]) => ({ path: join(folder, name), text }));
  const earlier = await readFile(join(folder, "report.html"), "utf8").catch(() => "");
  const taken = !earlier.includes(GENERATOR) && files.find(({ path }) => existsSync(path));
  if (taken) throw new UsageError(`${taken.path} exists and is not part of a report. Name another folder with --out.`);
  try {
    await mkdir(folder, { recursive: true });
    for (const { path, text } of files) await writeFile(path, text);
  } catch (error) {
    throw new OutlastError(`The report could not be written to ${folder}: ${messageOf(error)}.`);
  }
  return files.map(({ path }) => path);
}

/** The charting library is slow to load, so a command pays for it only when it draws. */
async function filesOf(outlast: Outlast, run: RunView): Promise<Record<string, string>> {
  const own = screensOf(run).report?.(outlast, run);
  if (own) return own;
  const { runPage } = await import("./run-page.js");
  return runPage(outlast, await outlast.records.tree(run.id));
}
