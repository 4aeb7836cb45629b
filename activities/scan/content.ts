import { readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { groupBy, type Redactor } from "#engine";
import { isGenerated, isMarkup, isSource, maxBytesOf } from "../../lib/kinds/scan/file-rules.js";
import { codeOfLine, type Followed, type Report, SECRET_CODE, type Tracked } from "../../lib/kinds/scan/model.js";
import { type DiffRow, lineAfter, rowsOf, wholeRows } from "../../lib/kinds/scan/patch.js";
import { REVIEW_FILE } from "../../lib/kinds/scan/team.js";
import { isSecret } from "../../lib/system/secret-paths.js";
import { plainLines } from "../tools/files/text-file.js";
import type { Change, GitSource } from "./source.js";

const PUBLIC_PEM = /-----BEGIN (CERTIFICATE(?: REQUEST)?|(?:RSA )?PUBLIC KEY)-----[\w\s+/=]*-----END \1-----/g;

export type FileContent =
  { rows: DiffRow[]; lines: string[] } | { skipped: string; secret?: Report } | { unreadable: string };

/** What a reviewer can be shown of one file's change. */
export async function contentOf(source: GitSource, checkout: string, change: Change): Promise<FileContent> {
  const { status, path, modes, blobs } = change;
  const isDeleted = status === "D";
  if (!modes[isDeleted ? 0 : 1].startsWith("100")) return { skipped: "a link or a submodule" };
  const blob = blobs[isDeleted ? 0 : 1];
  const file = join(checkout, path);
  if (isSecret(file))
    return { skipped: "may hold secrets", secret: isDeleted ? undefined : secretIn(path, await source.blob(blob)) };
  if (isGenerated(path)) return { skipped: "generated" };

  // The checkout is quicker than git, but has no deleted file, and none by this path if its name is not UTF-8.
  const found = isDeleted ? undefined : statSync(file, { throwIfNoEntry: false });
  const size = found?.size ?? (await source.sizeOf(blob));
  if (size > maxBytesOf(path) && isSource(path) && !isDeleted) return { unreadable: "source of over 2 MB" };
  if (size > maxBytesOf(path)) return { skipped: "over 512 KB" };
  const bytes = found ? readFileSync(file) : await source.blob(blob);
  if (isBinary(path, bytes)) return { skipped: "binary" };
  return isDeleted ? { lines: [], rows: wholeRows(sourceLines(bytes), "-") } : diffOf(source, change, bytes);
}

/** `bytes` are the file's after the change. A diff shows the earlier text too, so that must be reviewable. */
async function diffOf(source: GitSource, change: Change, bytes: Buffer): Promise<{ rows: DiffRow[]; lines: string[] }> {
  const { status, path, was, blobs } = change;
  const lines = sourceLines(bytes);
  const hasDiff =
    (status === "M" || status === "R") &&
    encodingOf(bytes) === "utf-8" &&
    !isSecret(join(source.setup.repository, was)) &&
    // What could not be reviewed under its old name is reviewed whole under the new.
    isSource(was) === isSource(path) &&
    !isGenerated(was) &&
    (await source.sizeOf(blobs[0])) <= maxBytesOf(was);
  return { lines, rows: hasDiff ? rowsOf(visible(await source.patch(change))) : wholeRows(lines, "+") };
}

/** A file that holds nothing but comments, certificates and public keys is no finding. */
function secretIn(path: string, bytes: Buffer): Report | undefined {
  const rest = bytes.toString().replace(PUBLIC_PEM, "").replace(/^#.*/gm, "").trim();
  if (!rest) return undefined;
  const isKey = rest.includes("PRIVATE KEY");
  return {
    path,
    line: 1,
    severity: isKey ? "critical" : "high",
    message: `${isKey ? "A private key" : "A file named like one that holds secrets"} is committed. Remove it and replace what it held, since git's history keeps it.`,
    code: SECRET_CODE,
    category: "security",
    twins: 0,
  };
}

/** A NUL in a comment must not hide a file from review. */
function isBinary(path: string, bytes: Buffer): boolean {
  if (!bytes.includes(0) || isSource(path, bytes) || isMarkup(path) || encodingOf(bytes) !== "utf-8") return false;
  const unprintable = bytes.toString().match(/[^\P{Cc}\s]|\ufffd/gu) ?? [];
  return unprintable.length > bytes.length / 50;
}

function encodingOf(bytes: Buffer): string {
  return { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
}

/** A file's lines as a reviewer is shown them, and quotes them. */
export function sourceLines(bytes: Buffer): string[] {
  return plainLines(visible(new TextDecoder(encodingOf(bytes)).decode(bytes)));
}

function visible(text: string): string {
  return text.replaceAll("\0", "␀");
}

/** Where the findings of commit `at` stand in commit `to`, and whose verdicts rest on files that have changed. */
export async function followFindings(
  source: GitSource,
  findings: readonly Tracked[],
  { at, to }: { at: string | null; to: string },
  redact: Redactor,
): Promise<Followed[]> {
  if (findings.length === 0 || at === to) return [...findings];
  // Once git has lost that commit, every file counts as added. A file may also have left the folder that is scanned.
  const from = (at && (await source.commit(at))) || null;
  const changes = await source.changes(from, to, "");
  const followed: Followed[] = [];
  for (const [path, own] of groupBy(findings, ({ path }) => path)) {
    const change = changes.find(({ was }) => was === path);
    if (!change && from) followed.push(...own);
    else if (change && change.status !== "D") followed.push(...(await throughChange(source, own, change, redact)));
    else for (const finding of own) followed.push(await afterDeletion(source, finding, changes, to));
  }
  const changed = new Set(changes.flatMap(({ path, was }) => [path, was]));
  const ruled = [...changed].flatMap((path) =>
    basename(path) === REVIEW_FILE ? path.slice(0, -REVIEW_FILE.length) : [],
  );
  const { repository, folder } = source.setup;
  return followed.map((finding) => {
    const { verdict, path, code, depends_on = [] } = finding;
    // No agent may be shown its file any more.
    if (code !== SECRET_CODE && (isSecret(join(repository, path)) || !path.startsWith(folder)))
      return { ...finding, lost: true };
    const hasNewRules = verdict === "rejected" && ruled.some((top) => path.startsWith(top));
    const isStale = verdict !== undefined && [path, ...depends_on].some((each) => changed.has(each));
    return isStale || hasNewRules ? { ...finding, stale: true } : finding;
  });
}

async function throughChange(source: GitSource, own: Tracked[], change: Change, redact: Redactor): Promise<Followed[]> {
  const { path, blobs, modes } = change;
  if (blobs[0] === blobs[1]) return own.map((finding) => ({ ...finding, path }));
  if (!modes[1].startsWith("100")) return own.map((finding) => ({ ...finding, path, edited: true, lost: true }));
  const bytes = await source.blob(blobs[1]);
  const { rows, lines } = await diffOf(source, change, bytes);
  // A finding's code is stored with its credentials masked.
  const masked = lines.map(redact);
  return own.map((finding) => {
    if (finding.code !== SECRET_CODE) return { ...finding, path, edited: true, ...lineAfter(finding, rows, masked) };
    const lost = !isSecret(join(source.setup.repository, path));
    return { ...finding, path, edited: true, lost, deleted: !secretIn(path, bytes) };
  });
}

/** Git sees no rename when a file is split or merged into another, so the line is looked for in all that changed. */
async function afterDeletion(source: GitSource, finding: Tracked, changes: Change[], to: string): Promise<Followed> {
  const [word] = (finding.code.match(/\w+/g) ?? []).sort((a, b) => b.length - a.length);
  const moved = (await source.mentions(to, word ? [word] : [], "")).find(
    ({ path, text }) => codeOfLine(text) === finding.code && changes.some((change) => change.path === path),
  );
  const lost = { ...finding, edited: true, lost: true };
  return moved ? { ...lost, path: moved.path, line: moved.line } : { ...lost, deleted: true };
}
