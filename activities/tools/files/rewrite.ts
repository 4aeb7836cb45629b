import { isUtf8 } from "node:buffer";
import {
  accessSync,
  chmodSync,
  chownSync,
  constants,
  existsSync,
  mkdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import type { z } from "zod";
import { clip, ToolError } from "#engine";
import { hashOf } from "../../../lib/store/blobs.js";
import { baselineUnsaved } from "../../runtime/checkpoint.js";
import type { Tool, ToolContext } from "../tool.js";
import { refuseMasks } from "../withheld.js";
import { askEditor, EDITOR_FILE_TIMEOUT_MS, findOpenFile } from "./editor.js";
import { requireRoots } from "./roots.js";
import { isStale, seenAs } from "./seen.js";
import { inStyleOf, plainText } from "./splice.js";
import { findTextFile, MAX_FILE_BYTES } from "./text-file.js";

const MAX_DIFF_CHARACTERS = 20_000;
/** Past this many changed lines a diff is slow to find, and no use to a reader. */
const MAX_DIFF_EDITS = 2000;
const ABSENT = "absent";

/** `before` may be an editor's unsaved text. `saved` is the hash of the file on the disk, if there is one. */
type Intent = { before: string; saved?: string; after: string; diff: string; summary: string; stale?: boolean };

interface FileEdit<Input extends z.ZodObject> extends Omit<Tool<Input>, "effect" | "preview" | "run"> {
  /** The file to change. By default, the `path` argument. */
  pathOf?(args: z.output<Input>): string;
  /** The file's new text from its old, which is undefined for a new file. `isStale`: it has changed since the model saw it. */
  change(source: string | undefined, args: z.output<Input>, file: { isStale: boolean }): string | Promise<string>;
}

/** A tool that changes one file. It is changed exactly once, whatever crashes. */
export function defineFileEdit<Input extends z.ZodObject>(edit: FileEdit<Input>): Tool<Input> {
  const { pathOf = (args) => String(args.path), change, ...tool } = edit;
  return {
    ...tool,
    effect: "edit",
    preview: async (args, context) => (await plan(pathOf(args), change, args, context)).diff,
    async run(args, context) {
      const real = context.roots.writable(pathOf(args));
      const path = context.roots.shown(real);
      const current = async (): Promise<string> => versionOf(await findOpenFile(context, real, path));
      const saved = (): string => versionOf(findTextFile(real, path));
      let intent = context.earlier as Intent | undefined;
      let written = false;
      if (!intent || (await current()) === intent.before) {
        const { text, unsaved, diff, ...planned } = await plan(pathOf(args), change, args, context);
        if (unsaved !== undefined) await baselineUnsaved(context, real, unsaved);
        intent = await context.claim({ ...planned, diff: clip(diff, MAX_DIFF_CHARACTERS) });
        const staged = join(dirname(real), `.outlast-${hashOf(`${context.run.id} ${context.call}`).slice(0, 12)}`);
        const { before, after } = intent;
        if (after === planned.after) {
          // An editor would normalise a saved file's line endings, or double its byte order mark.
          const hasBomOrCrlf = plainText(text) !== text && saved() === before;
          written = !hasBomOrCrlf && (await writeInEditor(context, real, text));
          if (!written) replaceAtomically(context, real, staged, text, () => saved() === before);
        }
      }
      // An editor may reformat what it saves, so its report of success is trusted.
      const now = written || saved() === intent.after ? intent.after : await current();
      if (now === intent.before && now !== saved())
        throw new ToolError(
          `${path} has unsaved changes, and the editor did not take this edit. The user must save it.`,
        );
      if (now !== intent.after) throw new ToolError(`Something else changed ${path} during this edit. View it again.`);

      const { diff, summary, stale } = intent;
      // An edit of one part does not show the model what someone else has done to another.
      const content = stale ? undefined : written ? await findOpenFile(context, real, path) : findTextFile(real, path);
      const details = { summary, path, diff, ...(content && seenAs(real, content)) };
      const empty = intent.after === versionOf("") ? ", with nothing in it" : "";
      if (intent.before === ABSENT) return { text: `Created ${path}${empty}.`, details };
      // The model has just written the change, and need not read it back. An MCP client's screen has only the text.
      return { text: context.scratch ? diff : `Edited ${path}: ${summary} lines.`, details };
    },
  };
}

function versionOf(bytes: Buffer | string | undefined): string {
  return bytes === undefined ? ABSENT : hashOf(bytes);
}

function makeFolderFor({ run }: ToolContext, path: string): void {
  requireRoots(run.spec);
  mkdirSync(dirname(path), { recursive: true });
}

/** False if the run has no editor, or the editor is disconnected or failed to write. */
async function writeInEditor(context: ToolContext, path: string, text: string): Promise<boolean> {
  if (!context.run.spec.host) return false;
  makeFolderFor(context, path);
  const options = { key: context.call, timeoutMs: EDITOR_FILE_TIMEOUT_MS };
  return (await askEditor(context, "write_file", { path, text }, options)).how === "answered";
}

async function plan<Input extends z.ZodObject>(
  typed: string,
  change: FileEdit<Input>["change"],
  args: z.output<Input>,
  context: ToolContext,
): Promise<Intent & { text: string; unsaved?: string }> {
  const { roots } = context;
  const real = roots.writable(typed);
  const path = roots.shown(real);
  const bytes = await findOpenFile(context, real, path);
  if (bytes && !isUtf8(bytes)) throw new ToolError(`${path} is not UTF-8, so an edit could damage it. Use a command.`);
  if (existsSync(real)) accessSync(real, constants.W_OK);

  const source = bytes?.toString();
  const stale = source !== undefined && isStale(context, real, source);
  const text = (await change(source, args, { isStale: stale })).toWellFormed();
  if (text === source)
    throw new ToolError(`That would leave ${path} as it is. Check whether the change is already there.`);
  refuseMasks(source ?? "", text, path, context);
  if (text.includes("\0") || Buffer.byteLength(text) > MAX_FILE_BYTES)
    throw new ToolError(`${path} would be over 2 MB, or hold a NUL character. Write it with a command.`);

  const options = { context: 3, maxEditLength: MAX_DIFF_EDITS, headerOptions: FILE_HEADERS_ONLY };
  const from = bytes ? path : "/dev/null";
  const patch = createTwoFilesPatch(
    from,
    path,
    plainText(source ?? ""),
    plainText(text),
    undefined,
    undefined,
    options,
  );
  const diff = patch ?? `--- ${from}\n+++ ${path}\n@@ rewritten whole @@\n${text.replace(/^(?=.|\n)/gm, "+")}`;
  const lines = diff.split("\n").slice(2);
  const summary = ["+", "-"].map((mark) => mark + lines.filter((line) => line.startsWith(mark)).length).join(" ");
  const onDisk = context.run.spec.host ? findTextFile(real, path) : bytes;
  const [before, saved] = [versionOf(bytes), onDisk && hashOf(onDisk)];
  const unsaved = source === undefined || before === saved ? undefined : inStyleOf(onDisk?.toString(), source);
  return { before, saved, after: versionOf(text), text, unsaved, diff, summary, stale };
}

/** All attempts share one staging name, so a retry removes what a crash left and a superseded attempt has nothing to rename. */
function replaceAtomically(
  context: ToolContext,
  real: string,
  staged: string,
  text: string,
  isUnchanged: () => boolean,
): void {
  const old = statSync(real, { throwIfNoEntry: false });
  makeFolderFor(context, real);
  try {
    rmSync(staged, { force: true });
    writeFileSync(staged, text, { flag: "wx", flush: true, mode: old?.mode });
    if (old && process.getuid?.() === 0) chownSync(staged, old.uid, old.gid);
    if (old) chmodSync(staged, old.mode);
    if (isUnchanged()) renameSync(staged, real);
  } finally {
    rmSync(staged, { force: true });
  }
}
