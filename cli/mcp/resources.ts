// The server's resources.

import { clip, markdownOf, oneLine, skillIndex } from "#engine";
import type { ResourceType } from "../../activities/tools/mcp/server/index.js";
import type { Scope } from "../operations/scope.js";

const MAX_TRANSCRIPTS_LISTED = 50;
const MAX_TRANSCRIPT_LENGTH = 1_000_000;
/** No valid skill has this name. */
const INDEX = "_index";

export function skillResources({ outlast: { skills }, spec: { roots } }: Scope): ResourceType {
  return {
    prefix: "outlast://skills/",
    name: "skill",
    description: `Instructions for one kind of work. ${INDEX} says what each skill is for.`,
    mimeType: "text/markdown",
    list: async () => [
      { id: INDEX, title: "What each skill is for" },
      ...(await skills.list(roots)).map(({ name, description }) => ({
        id: encodeURIComponent(name),
        title: oneLine(description, 200),
      })),
    ],
    read: async (id) =>
      id === INDEX
        ? skillIndex(await skills.list(roots))
        : (await skills.get(decodeURIComponent(id), roots)).instructions,
  };
}

export function transcriptResources(scope: Scope): ResourceType {
  return {
    prefix: "outlast://runs/",
    name: "transcript",
    description: "What a run and all under it said and did.",
    mimeType: "text/markdown",
    list: () => scope.runs({ limit: MAX_TRANSCRIPTS_LISTED }),
    async read(name) {
      const byRun = new Map<string, string>();
      for await (const event of scope.outlast.runs.events((await scope.run(name)).id, { tree: true }))
        byRun.set(event.run, (byRun.get(event.run) ?? "") + markdownOf(event));
      return clip([...byRun.values()].join(""), MAX_TRANSCRIPT_LENGTH);
    },
  };
}
