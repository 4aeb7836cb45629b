import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Blocks } from "../../dist/cli/tui/blocks.js";
import { diffLines } from "../../dist/cli/tui/diff.js";
import { markdownLines } from "../../dist/cli/tui/markdown.js";
import { THEME_NAMES, Theme } from "../../dist/cli/tui/theme.js";
import { TranscriptView } from "../../dist/cli/tui/transcript-view.js";

const bare = (lines) => lines.map((line) => stripVTControlCharacters(line).trimEnd());

test("no text puts a control character on the screen, other than a colour or a link", () => {
  const pieces = [
    "\x1b[2J",
    "\x1b]0;x\x07",
    "\x9b2J",
    "\r",
    "\t",
    "\n\n",
    "\0",
    "\u202e",
    "日本",
    "&#27;[2J",
    "```",
    "[a](",
    ")",
    "|",
    "- ",
  ];
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 20 }).map((parts) => parts.join(""));
  const drawsSafely = (text, open) => {
    const blocks = new Blocks();
    for (const kind of ["user", "narration", "answer", "note"]) blocks.add({ kind, text, files: [text], open });
    for (const details of [{ summary: text, exit_code: 1 }, { diff: `--- a\n+++ a\n@@ -1 +1 @@\n+${text}` }, {}]) {
      const result = { text, error: true, details };
      blocks.add({
        kind: "call",
        part: { name: text, args: { [text]: text } },
        state: "failed",
        note: text,
        result,
        open,
      });
    }
    const drawn = new TranscriptView(blocks, new Theme()).render(40, 500).join("");
    // biome-ignore lint/suspicious/noControlCharactersInRegex: these are the codes that a screen may hold.
    expect(drawn.replace(/\x1b\[[\d;]*m|\x1b\]8;;\P{Cc}*(\x1b\\|\x07)/gu, "")).not.toMatch(/[\p{Cc}\u202e]/u);
  };
  fc.assert(fc.property(texts, fc.boolean(), drawsSafely), { seed: 10, numRuns: 60 });
});

test("a diff is numbered as the file is, and a line that looks like a header is kept", () => {
  const diff = "--- a\n+++ a\n@@ -9,2 +9,2 @@\n same\n--- old\n+++ new\n@@ -40 +40,2 @@\n+added\n last\n";

  expect(bare(diffLines(diff, 40, new Theme()))).toEqual([
    " 9   same",
    "10 - -- old",
    "10 + ++ new",
    "     ⋮",
    "40 + added",
    "41   last",
  ]);
});

test("code keeps its blank lines and is coloured once its grammar has loaded, in each theme", async () => {
  vi.stubEnv("NO_COLOR", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  const text = '1. First\n\n2. Second\n\n```py\nx = """a\n\nb"""\n```';
  const theme = new Theme();
  const seen = new Set();
  for (const name of THEME_NAMES) {
    await theme.use(name);
    await expect.poll(() => markdownLines(text, 40, theme).at(-1)).toContain("\x1b[38;");
    const lines = markdownLines(text, 40, theme);
    expect(bare(lines)).toEqual(["1. First", "", "2. Second", "", '  x = """a', "", '  b"""']);
    seen.add(lines.join());
  }
  expect(seen.size).toBeGreaterThan(10);
  await expect(theme.use("constructor")).rejects.toThrow(/no theme "constructor".*nord/);
});
