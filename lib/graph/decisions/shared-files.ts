// The format of the files in which decisions are shared: `ID-words.yaml`, and `ID.amendment-RANDOM.yaml`.
import { isUtf8 } from "node:buffer";
import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { parse, stringify } from "yaml";
import { z } from "zod";
import { messageOf, OutlastError } from "#engine";
import { parseUserText } from "../../system/user-file.js";
import type { Repository } from "../store/repository.js";
import { draftSchema, linkSchema, optionSchema, STORED_STATUSES } from "./decision.js";
import {
  type Amendment,
  amended,
  linkOnTheWay,
  SHARED_FOLDER,
  type SharedDecisions,
  type SharedFile,
  type StoredDecision,
} from "./shared.js";

const NAME = /^([0-9a-f]{12})(?:(\.amendment-\w+)|-.*)?\.ya?ml$/s;
const CONFLICT = /^(<{7}|>{7})( |\r?$)/;
const MAX_NAME_WORDS = 50;

// Every value is read as text, so that an option named 3.10 or an id of digits alone stays as it was written.
const number = z
  .string()
  .regex(/^\d*\.?\d+$/, "Must be a number")
  .transform(Number);
const timestamp = z
  .string()
  .transform((text) => text.replace(" ", "T").replace(/([+-]\d\d)(\d\d)$/, "$1:$2"))
  .pipe(z.iso.datetime({ offset: true, error: "Must be a time with its zone, such as 2026-03-01T09:30:00Z" }))
  .transform((text) => new Date(text).toISOString());
const links = z.array(linkSchema.strict()).default([]);
const { question, chosen, rationale, category, confidence, context_files, status } = draftSchema.shape;

const decisionFile = z
  .strictObject({
    ...{ question, rationale, category, context_files, status, links, timestamp },
    options: z.array(optionSchema.strict()).min(1),
    chosen: number.pipe(chosen),
    confidence: number.optional().pipe(confidence),
    branch: z.string().min(1),
    commit_sha: z.hex().nullable().default(null),
  })
  .refine((file) => file.chosen < file.options.length, {
    path: ["chosen"],
    error: "Must be an option's number, from 0",
  });
const amendmentFile = z.strictObject({ timestamp, status: z.enum(STORED_STATUSES).optional(), links });

/** A bad file costs only itself. */
export function readFiles(files: readonly SharedFile[]): SharedDecisions {
  const { decisions, problems }: SharedDecisions = { decisions: new Map(), problems: [] };
  const amendments: [id: string, Amendment][] = [];
  for (const file of files.toSorted((a, b) => (a.path < b.path ? -1 : 1))) {
    const { path } = file;
    try {
      const [, id, isAmendment] = NAME.exec(posix.basename(path)) ?? [];
      if (!id)
        throw new OutlastError(`${path}: its name must be a decision's id of 12 hex digits, a dash and any words.`);
      const twin = !isAmendment && decisions.get(id)?.file;
      if (twin) throw new OutlastError(`${path}: ${twin} has the same id. Keep one of them.`);
      if (isAmendment) amendments.push([id, contentOf(file, amendmentFile)]);
      else
        decisions.set(id, { id, ...contentOf(file, decisionFile), session_id: null, superseded_by: null, file: path });
    } catch (error) {
      if (!(error instanceof OutlastError)) throw error;
      problems.push({ path, message: error.message });
    }
  }
  for (const [id, amendment] of amendments) {
    const decision = decisions.get(id);
    if (decision) decisions.set(id, amended(decision, amendment));
  }
  return { decisions, problems };
}

function contentOf<Content>({ path, bytes }: SharedFile, schema: z.ZodType<Content>): Content {
  if (!bytes) throw new OutlastError(`${path}: it must be a plain file of at most 1 MB.`);
  if (bytes.includes(0) || !isUtf8(bytes)) throw new OutlastError(`${path}: it must be saved as UTF-8.`);
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
  if (!text.trim()) throw new OutlastError(`${path}: it is empty.`);
  const conflict = text.split("\n").findIndex((line) => CONFLICT.test(line));
  if (conflict >= 0) throw new OutlastError(`${path}, line ${conflict + 1}: it has a merge conflict. Resolve it.`);
  return parseUserText(path, text, (yaml) => parse(yaml, { schema: "failsafe", logLevel: "error" }), schema);
}

/** Leaves out what is of this machine alone: the run that made it, and paths outside the repository. */
export function decisionText(decision: StoredDecision): { name: string; content: object } {
  const { id, question, options, chosen, rationale, status, category, confidence, links, timestamp, branch } = decision;
  const words = question
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, MAX_NAME_WORDS);
  const context_files = decision.context_files.filter((path) => !/^(\/|\.\.(\/|$))/.test(path));
  return {
    name: `${[id, ...words.split("-").filter(Boolean)].join("-")}.yaml`,
    content: {
      ...{ question, options, chosen, rationale, status, category, confidence, context_files, links },
      ...{ timestamp, branch, commit_sha: decision.commit_sha ?? undefined },
    },
  };
}

export function amendmentText(id: string, content: Amendment): { name: string; content: object } {
  return { name: `${id}.amendment-${randomBytes(4).toString("hex")}.yaml`, content };
}

/** Refuses where a file would leave the repository, or would never reach anyone. */
export async function checkSharing(repository: Repository): Promise<void> {
  const link = linkOnTheWay(repository.root);
  if (link) throw new OutlastError(`${link} is a link, which could lead out of the repository. Make it a folder.`);
  const rule = await repository.ignoringRule(`${SHARED_FOLDER}/0.yaml`);
  if (rule) throw new OutlastError(`Git ignores ${SHARED_FOLDER}, by ${rule}, so nobody would get the decisions.`);
}

/** A file appears whole or not at all, and never replaces one. */
export function writeShared({ root }: Repository, { name, content }: { name: string; content: object }): void {
  const folder = join(root, SHARED_FOLDER);
  const staged = join(folder, `.outlast-${randomBytes(4).toString("hex")}`);
  const withoutEmpty = (_key: string, value: unknown) =>
    value === "" || (Array.isArray(value) && value.length === 0) ? undefined : value;
  try {
    mkdirSync(folder, { recursive: true });
    writeFileSync(staged, stringify(content, withoutEmpty, { lineWidth: 100 }), { flush: true });
    linkSync(staged, join(folder, name));
  } catch (error) {
    throw new OutlastError(`${SHARED_FOLDER}/${name} cannot be written: ${messageOf(error)}`);
  } finally {
    if (existsSync(staged)) rmSync(staged);
  }
}
