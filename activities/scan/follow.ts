import { join } from "node:path";
import { groupBy, type Redactor } from "#engine";
import { codeOfLine, type Followed, type Tracked } from "../../lib/kinds/scan/model.js";
import { lineAfter } from "../../lib/kinds/scan/patch.js";
import { isSecret } from "../../lib/system/secret-paths.js";
import { diffOf, SECRET_CODE, secretIn } from "./content.js";
import type { Change, GitSource } from "./source.js";

/** Where the findings of commit `at` stand in commit `to`. */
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
  return followed;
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
