// Searches of a vault of 10,000 sections, as the tool makes them: opening the file, ranking, masking and wording.
import { keepPage, searchVault } from "../dist/activities/tools/vault/memory.js";
import { locateHome } from "../dist/lib/system/home.js";
import { median, megabytesIn, seconds } from "./bench.js";

const PAGES = Math.ceil(500 * Number(process.env.BENCH_SCALE ?? 1));
const SECTIONS = 20;
const VOCABULARY = 30_000;

let seed = 1;
const random = () => {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
};
/** By Zipf's law, as in real text: the commonest words are in nearly every section. */
const words = (count) => Array.from({ length: count }, () => `w${Math.floor(VOCABULARY ** random())}`).join(" ");

export default async function (bench) {
  const home = locateHome(bench.env);
  const section = () => `## ${words(4)}\n\n${words(180)}. Ask ${words(1)}@example.com.\n\n`;
  const filing = await seconds(async () => {
    for (let page = 0; page < PAGES; page++) {
      const text = Array.from({ length: SECTIONS }, section).join("");
      await keepPage({ home }, { url: `https://example.com/${page}`, title: words(5), text });
    }
  });
  bench.report(`keeping a page of ${SECTIONS} sections`, (filing / PAGES) * 1000, "ms");
  bench.report(`a vault of ${PAGES * SECTIONS} sections`, megabytesIn(home.data, /^vault/), "MB");

  const timed = (pii, query) =>
    median(21, async () => {
      const context = { home, run: { spec: { vault: { pii, names: true } } }, budget: 16_000 };
      const work = async () => {
        const { text } = await searchVault({ query: query(), limit: 8 }, context);
        if (!text.includes("<vault_data")) throw new Error(text);
      };
      return (await seconds(work)) * 1000;
    });
  const goal = { most: 50 };
  bench.report("a search for 5 words", await timed("off", () => words(5)), "ms", goal);
  bench.report("the same with --pii redact --pii-ner", await timed("redact", () => words(5)), "ms", goal);
  bench.report("a search for the 5 commonest words", await timed("off", () => "w1 w2 w3 w4 w5"), "ms", goal);
}
