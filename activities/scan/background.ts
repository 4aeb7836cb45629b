// What a reviewer is told besides its share of the change.
import { posix, resolve } from "node:path";
import { clip, evenLimit, OutlastError } from "#engine";
import type { Background, Excerpt } from "../../lib/kinds/scan/briefs.js";
import { isSource } from "../../lib/kinds/scan/file-rules.js";
import type { ScanPlan } from "../../lib/kinds/scan/model.js";
import { mentionsText, type OldName } from "../../lib/kinds/scan/old-names.js";
import { teamFiles } from "../../lib/kinds/scan/queries/team.js";
import { REVIEW_FILE } from "../../lib/kinds/scan/team.js";
import type { Attempt } from "../runtime/attempt.js";
import { changeImpact } from "../tools/graph/impact-of-change.js";
import { sourceLines } from "./content.js";
import { askGraph } from "./reach.js";
import type { GitSource } from "./source.js";

const MAX_OLD_NAMES = 200;
const MAX_RULES_LENGTH = 20_000;
const MIN_MESSAGE_LENGTH = 120;

/** `budget` is the characters for each part but the rules. */
export async function backgroundFor(
  attempt: Attempt,
  source: GitSource,
  { from, to }: ScanPlan["range"],
  share: ReadonlyArray<Excerpt & { names: OldName[] }>,
  budget: number,
): Promise<Background> {
  const { folder } = source.setup;
  const paths = [...new Set(share.map(({ path }) => folder + path))];
  const names = share.flatMap((part) => part.names);
  const words = [...new Set(names.map(({ word }) => word))].slice(0, MAX_OLD_NAMES);
  const mentions = await source.mentions(to, words);
  // Only the first few are listed, and prose must not crowd out the callers.
  mentions.sort((a, b) => Number(isSource(b.path)) - Number(isSource(a.path)));
  const shown = mentions.map(({ path, line, text }) => ({ path: path.slice(folder.length), line, text }));
  const known = { rules: await rulesFor(source, to, paths), usersOfOldNames: mentionsText(names, shown, budget) };
  if (!from) return known;

  const files = share.map(({ path, rows }) => ({
    path,
    lines: rows.filter(({ mark }) => mark === "+" || mark === "-").map(({ after }) => after),
  }));
  const root = resolve(await source.checkout(to), folder);
  const messages = (await source.messages(from, to, paths)).map((message) => attempt.redact(message.trim()));
  const kept = messages.slice(0, Math.ceil(budget / MIN_MESSAGE_LENGTH));
  const limit = evenLimit(
    kept.map(({ length }) => length),
    budget,
  );
  return {
    ...known,
    commits: kept.map((message) => clip(message, limit)).join("\n\n"),
    usersOfChanged: await askGraph(attempt, root, budget, (context) => changeImpact.run({ files }, context)),
  };
}

/** The REVIEW.md of each folder from the top down to these files. Rules that were cut would mislead, so none is. */
export async function rulesFor(source: GitSource, to: string, paths: readonly string[]): Promise<string> {
  const folders = paths.flatMap((path) => path.split("/").map((_, depth, parts) => parts.slice(0, depth).join("/")));
  const wanted = [...new Set(folders)].map((folder) => posix.join(folder, REVIEW_FILE));
  const files = await teamFiles(source.git, source.setup, to, wanted);
  const texts = wanted.flatMap((path) => {
    const file = files.get(path);
    const text = file && sourceLines(file.bytes).join("\n").trim();
    if (text && text.length > MAX_RULES_LENGTH)
      throw new OutlastError(
        `${file.name} is over 20,000 characters, and every reviewer would be sent it. Shorten it.`,
      );
    return text ? `From ${path}:\n${text}` : [];
  });
  return texts.join("\n\n");
}
