// Reads a folder of coding tasks, laid out as Harbor's are.
import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import { firstFew, MAX_TASK_LENGTH, messageOf, plural, sumBy, UsageError } from "#engine";
import { hashOf } from "../../../store/blobs.js";
import { type ArchiveEntry, readFolder } from "../../../system/folder-archive.js";
import { isFolder, readText } from "../../../system/home.js";
import { readUserFile } from "../../../system/user-file.js";
import { TEST_SCRIPT } from "../../trial/model.js";
import type { SweepQuestion } from "../model.js";

const INSTRUCTION = "instruction.md";
const MAX_TOTAL_BYTES = 200_000_000;
const MAX_PROBLEMS_SHOWN = 20;
/** Harbor's container has these folders. Without them the script would fail whatever the agent did. */
const CONTAINER_PATH = /(?<![\w.}"')*/-])\/(?:logs\/verifier|tests\/|app\b)/;
const IMAGE_FILE = /^(Dockerfile|docker-compose\.ya?ml)$/;

const timed = z.object({ timeout_sec: z.number().positive().optional() }).optional();
const taskSchema = z.object({
  metadata: z.object({ category: z.string().optional() }).optional(),
  verifier: timed,
  agent: timed,
});

export interface ReadTasks {
  tasks: SweepQuestion[];
  /** The content of their folders, by hash. */
  blobs: Map<string, string>;
  /** The names of those that describe an image. */
  withImages: string[];
}

/** In the order of their names. The error names every task that is wrong. A task's own folder is a sweep of one. */
export async function readTasks(folder: string, limit?: number): Promise<ReadTasks> {
  const paths = existsSync(join(folder, INSTRUCTION)) ? [folder] : foldersIn(folder).slice(0, limit);
  if (paths.length === 0)
    throw new UsageError(`${folder} holds no task. Each is a folder with ${INSTRUCTION} and tests/${TEST_SCRIPT}.`);

  const read: ReadTasks = { tasks: [], blobs: new Map(), withImages: [] };
  const problems: string[] = [];
  for (const path of paths) {
    await addTask(read, path).catch((error: unknown) => problems.push(`${basename(path)}: ${messageOf(error)}`));
    if (sumBy([...read.blobs.values()], ({ length }) => length * 0.75) > MAX_TOTAL_BYTES)
      throw new UsageError(`The tasks in ${folder} hold over ${MAX_TOTAL_BYTES / 1e6} MB. Use --limit.`);
  }
  if (problems.length === 0) return read;
  const list = firstFew(problems, MAX_PROBLEMS_SHOWN, "\n  ");
  throw new UsageError(`In ${folder}, ${plural(problems.length, "task")} cannot be run:\n  ${list}`);
}

function foldersIn(folder: string): string[] {
  return readdirSync(folder)
    .filter((name) => !name.startsWith(".") && name !== "__MACOSX")
    .sort(new Intl.Collator("en", { numeric: true }).compare)
    .map((name) => join(folder, name))
    .filter(isFolder);
}

async function addTask({ tasks, blobs, withImages }: ReadTasks, path: string): Promise<void> {
  const id = basename(path);
  const question = textOf(path, INSTRUCTION).trim();
  if (question.length > MAX_TASK_LENGTH) throw new Error(`Its ${INSTRUCTION} is over 2,000,000 characters.`);
  const script = textOf(path, `tests/${TEST_SCRIPT}`);
  const [needed] = CONTAINER_PATH.exec(script.replace(/^\s*#.*/gm, "")) ?? [];
  if (needed)
    throw new Error(
      `Its tests/${TEST_SCRIPT} names ${needed}, which only Harbor's container has. Here it starts in the agent's folder, finds its own as "$(dirname "$0")", and exits with 0 if the work is right.`,
    );
  const { metadata, verifier, agent } = readUserFile(join(path, "task.toml"), parse, taskSchema) ?? {};

  const environment = join(path, "environment");
  const files = existsSync(environment) ? await readFolder(environment) : [];
  const others = (await readFolder(join(path, "tests"))).filter(({ name }) => name !== TEST_SCRIPT);
  if (files.some(({ name }) => IMAGE_FILE.test(name))) {
    withImages.push(id);
    // In a task that has no image, such a path is more likely a web address.
    const texts = [question, ...others.map(({ base64 = "" }) => Buffer.from(base64, "base64").toString())];
    if (texts.some((text) => /(?<![\w.})/-])\/app\//.test(text)))
      throw new Error("It names /app/, which only its image has. Use paths relative to the agent's folder.");
  }
  const outside = others.find(({ link }) => link?.startsWith("../") || link?.startsWith("/"));
  if (outside) throw new Error(`Its tests/${outside.name} is a link out of tests/. Put a copy in its place.`);
  const tests = [...others, { name: TEST_SCRIPT, mode: 0o755, base64: Buffer.from(script).toString("base64") }];

  const store = (entries: ArchiveEntry[]): string => {
    const content = JSON.stringify(entries);
    const hash = hashOf(content);
    blobs.set(hash, content);
    return hash;
  };
  const [test_timeout_ms, wall_ms] = [verifier, agent].map((part) => part?.timeout_sec && part.timeout_sec * 1000);
  const task = { files: store(files), tests: store(tests), test_timeout_ms, wall_ms };
  tasks.push({ question, answer: "", id, category: metadata?.category?.trim() || undefined, task });
}

/** With Unix line ends, since a shell takes a carriage return for a part of the command. */
function textOf(path: string, name: string): string {
  const text = readText(join(path, name));
  if (text === undefined) throw new Error(`It has no ${name}.`);
  if (text.includes("\0")) throw new Error(`Its ${name} is not UTF-8 text.`);
  if (!text.trim()) throw new Error(`Its ${name} is empty.`);
  return text.replace(/\r\n?/g, "\n");
}
