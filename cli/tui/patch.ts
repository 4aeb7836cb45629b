import { plural } from "#engine";
import type { RunDiff } from "../../lib/client/index.js";
import { diffstat } from "../render/diffstat.js";
import type { Block } from "./blocks.js";
import { diffLines } from "./diff.js";
import { cut, safe, wrap } from "./text.js";

/** Laying out more of one file than this would stall the screen. */
const MAX_FILE_CHARS = 100_000;
const MAX_FILES = 200;

/** A diff that was asked for with `stat`: the counts, and then a block for each file, so that each is laid out when seen. */
export function patchBlocks({ id, files, patch }: RunDiff): Block[] {
  const parts = String(patch).split(/^(?=diff --git )/m);
  const counts: Block = {
    kind: "custom",
    text: diffstat(files, (_, text) => text),
    draw: (width, { paint }) =>
      diffstat(files, paint)
        .split("\n")
        .map((line) => cut(line, width)),
  };
  const more = parts.length - MAX_FILES;
  const rest: Block[] = more > 0 ? [{ kind: "note", text: `${plural(more, "more file")}: outlast diff ${id}` }] : [];
  return [counts, ...parts.slice(0, MAX_FILES).map((part) => fileBlock(id, part)), ...rest];
}

function fileBlock(run: string, part: string): Block {
  const start = part.search(/^(--- |GIT binary patch$)/m);
  const [first = "", ...facts] = part.slice(0, start < 0 ? undefined : start).split("\n");
  const path = /^diff --git "?a\/(.*?)"? "?b\/\1"?$/.exec(first)?.[1] ?? first;
  const body = start < 0 ? "" : part.slice(start);
  const isText = body.startsWith("--- ");
  const notes = [
    ...facts.flatMap((fact) => /^(new file|deleted file|new mode \d+)/.exec(fact)?.[0] ?? []),
    ...(body && !isText ? ["binary"] : []),
  ];
  return {
    kind: "custom",
    text: isText ? part : first,
    draw: (width, theme) => [
      ...wrap(`${theme.paint("bold", safe(unescaped(path)))} ${theme.paint("dim", notes.join(", "))}`, width),
      ...(isText ? diffLines(body.slice(0, MAX_FILE_CHARS), width, theme) : []),
      ...(isText && body.length > MAX_FILE_CHARS ? [theme.paint("dim", `… the rest: outlast diff ${run}`)] : []),
    ],
  };
}

/** Git writes each byte of a name that is not ASCII in octal. */
function unescaped(path: string): string {
  return path.replace(/(\\[23][0-7]{2})+/g, (bytes) =>
    Buffer.from(
      bytes
        .split("\\")
        .slice(1)
        .map((octal) => Number.parseInt(octal, 8)),
    ).toString(),
  );
}
