import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Code, languageOf, useHighlight } from "./code.js";

interface Line {
  kind: "added" | "removed" | "same" | "hunk" | "note";
  number?: number;
  text: string;
}

interface FileDiff {
  path: string;
  lines: Line[];
}

const SHOWN = { lines: 400, openFiles: 12 };
const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const KINDS = { "+": "added", "-": "removed", " ": "same" } as const;
const SIGNS = { added: "+", removed: "−", same: " ", hunk: "", note: "" };

export function isDiff(text: string): boolean {
  return /^(@@ -\d|diff --git )/m.test(text);
}

/** A hunk's counts say where it ends, so no line of a file can pass for a header. Any other text is kept as a note. */
function parse(patch: string): FileDiff[] {
  const files: FileDiff[] = [];
  const begin = (path: string): FileDiff => files[files.push({ path, lines: [] }) - 1] as FileDiff;
  let [old, now, oldLeft, nowLeft, isBinary, isNamed] = [0, 0, 0, 0, false, false];
  for (const text of patch.replace(/\n$/, "").split("\n")) {
    const kind = KINDS[(text[0] ?? " ") as keyof typeof KINDS];
    const current = (): FileDiff => files.at(-1) ?? begin("");
    const hunk = HUNK.exec(text);
    if (kind && oldLeft + nowLeft > 0) {
      current().lines.push({ kind, number: kind === "removed" ? old : now, text: text.slice(1) });
      if (kind !== "added") [old, oldLeft] = [old + 1, oldLeft - 1];
      if (kind !== "removed") [now, nowLeft] = [now + 1, nowLeft - 1];
    } else if (text.startsWith("diff --git ")) {
      begin(text.replace(/^.* "?b\/|"$/g, ""));
      [isBinary, isNamed] = [false, true];
    } else if (hunk) {
      [old = 0, oldLeft = 0, now = 0, nowLeft = 0] = hunk.slice(1).map((part = "1") => Number(part));
      if (current().lines.some((line) => line.number)) current().lines.push({ kind: "hunk", text: "⋯" });
      isNamed = false;
    } else if (/^(---|\+\+\+) /.test(text)) {
      const file = isNamed || text[0] === "+" ? current() : begin("");
      if (!text.endsWith(" /dev/null")) file.path = text.slice(4).replace(/^"?[ab]\/|"?\t?$/g, "");
    } else if (text === "GIT binary patch") {
      isBinary = true;
      current().lines.push({ kind: "note", text: "A binary file." });
    } else if (!isBinary && text && !/^index \w+\.\./.test(text)) {
      // What follows a file's last hunk is not about that file.
      const isAfter = oldLeft + nowLeft === 0 && current().lines.at(-1)?.number && !text.startsWith("\\");
      (isAfter ? begin("") : current()).lines.push({ kind: "note", text: text.replace(/ mode 100644$/, "") });
    }
  }
  return files;
}

/** With `whole`, nothing is folded or left out, as in what a person is asked to approve. */
export function Diff({ patch, whole = false }: { patch: string; whole?: boolean }): JSX.Element {
  const files = useMemo(() => parse(patch), [patch]);
  return (
    <div class="diff">
      {files.length > 2 && <p class="aside">{files.filter(({ path }) => path).length} files</p>}
      {files.map((file, index) => (
        <FileLines key={`${index} ${file.path}`} file={file} whole={whole} isOpen={whole || index < SHOWN.openFiles} />
      ))}
    </div>
  );
}

function FileLines(props: { file: FileDiff; whole: boolean; isOpen: boolean }): JSX.Element {
  const { path, lines } = props.file;
  const [isOpen, setOpen] = useState(props.isOpen);
  const [limit, setLimit] = useState(props.whole ? Infinity : SHOWN.lines);
  const highlight = useHighlight();
  const count = (kind: Line["kind"]): number => lines.filter((line) => line.kind === kind).length;
  const rows = useMemo(
    () =>
      lines.slice(0, isOpen ? limit : 0).map(({ kind, number, text }, index) => (
        <div key={index} class={`line ${kind}`}>
          <span class="number">{number}</span>
          <span class="sign">{SIGNS[kind]}</span>
          <code>{number ? highlight(text, languageOf(path)) : text}</code>
        </div>
      )),
    [lines, isOpen, limit, highlight],
  );
  if (!path && lines.every(({ kind }) => kind === "note"))
    return <Code text={lines.map(({ text }) => text).join("\n")} />;
  if (!path) return <div class="file">{rows}</div>;
  return (
    <details class="file" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <code class="file-name">{path}</code>
        <span class="good">+{count("added")}</span>
        <span class="bad">−{count("removed")}</span>
      </summary>
      {rows}
      {isOpen && lines.length > limit && (
        <button type="button" class="quiet" onClick={() => setLimit(limit * 4)}>
          Show more of its {lines.length.toLocaleString("en")} lines
        </button>
      )}
    </details>
  );
}
