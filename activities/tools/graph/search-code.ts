import { z } from "zod";
import { plural } from "#engine";
import { linesThatFit } from "../files/listing.js";
import { formatMatch, type LineMatch, searchLines } from "../files/ripgrep.js";
import { defineTool, searchText } from "../tool.js";

const MAX_HITS = 20;
const MAX_RANKED = 20_000;

export const searchCode = defineTool({
  name: "search_code",
  description: "Find the code that a few words describe, best match first. For an exact pattern, use grep.",
  effect: "read",
  input: z.object({ query: searchText }),
  async run({ query }, context) {
    const phrase = query.trim().toLowerCase();
    const words = [...new Set(phrase.match(/[\p{L}\p{N}_]{3,}/gu) ?? [phrase])];
    const patterns = words.flatMap((word) => ["--regexp", word]);
    const hits: Array<LineMatch & { lower: string }> = [];
    for await (const hit of searchLines(["--fixed-strings", "--ignore-case", ...patterns], context))
      if (hits.push({ ...hit, lower: `${hit.path} ${hit.text}`.toLowerCase() }) === MAX_RANKED) break;

    // A rare word says more than a common one, and the whole phrase more than its words.
    const terms = [...words, phrase].map((term) => ({
      term,
      weight: Math.log(2 + hits.length / (1 + hits.filter(({ lower }) => lower.includes(term)).length)),
    }));
    const scored = hits.map((hit) => ({
      hit,
      score: terms.reduce((sum, { term, weight }) => sum + (hit.lower.includes(term) ? weight : 0), 0),
    }));
    const best = scored.sort((a, b) => b.score - a.score).slice(0, MAX_HITS);
    const lines = best.map(({ hit }) => formatMatch(hit));
    const shown = linesThatFit(lines, context.budget);
    return { text: shown.join("\n") || "Nothing matches.", details: { summary: plural(shown.length, "line") } };
  },
});
