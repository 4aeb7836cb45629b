import { execFileSync } from "node:child_process";
import { expect } from "vitest";
import { Notebook } from "../../dist/activities/tools/notebook/notebook.js";
import { NO_KERNEL, PYTHON } from "../support/kernel.js";
import { test, tool } from "../support/pooled-stack.js";

/** Its numbers and escapes would not survive `JSON.parse` and `JSON.stringify`. */
const KEPT = String.raw`  {
   "cell_type": "code",
   "execution_count": 1,
   "id": "kept",
   "metadata": {"scale": 1.0, "seed": 12345678901234567890, "2": "caf\u00e9"},
   "outputs": [
    {"name": "stdout", "output_type": "stream", "text": ["one\n", "\u001b[1mtwo"]},
    {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}, "metadata": {}, "output_type": "display_data"}
   ],
   "source": "plot()"
  }`;
const NOTEBOOK = `{
 "cells": [
${KEPT},
  {
   "cell_type": "markdown",
   "id": "intro",
   "metadata": {},
   "source": [
    "# Old\\n",
    "text"
   ]
  }
 ],
 "metadata": {},
 "nbformat": 4,
 "nbformat_minor": 5
}
`;
const OLD =
  '{"cells":[{"cell_type":"raw","metadata":{},"source":"# Old"}],"metadata":{},"nbformat":4,"nbformat_minor":2}';
const windows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
const edit = (path, cell_id, oldText = "Old") =>
  tool("edit_cell", { path, cell_id, edits: [{ oldText, newText: 'New\n"é"' }] });
const add = (path, source, index?, cell_type?) => tool("add_cell", { path, source, index, cell_type });

test("notebook edits keep every other byte, and bad input changes nothing", async ({ stack }) => {
  const files = {
    "a.ipynb": NOTEBOOK,
    "w.ipynb": windows(NOTEBOOK),
    "old.ipynb": OLD,
    "cut.ipynb": NOTEBOOK.slice(0, 90),
  };
  for (const [name, text] of Object.entries(files)) stack.writeFile(name, text);
  const { results } = await stack.calls([
    ["a.ipynb", "w.ipynb"].flatMap((path) => [
      edit(path, "intro"),
      add(path, "import os\nos", 0),
      add(path, "", -1, "raw"),
    ]),
    [edit("old.ipynb", 0), add("old.ipynb", "1"), add("new/n.ipynb", "# Title", 0, "markdown")],
    tool("notebook_cells", { path: "a.ipynb" }),
    tool("view_cell", { path: "w.ipynb", cell_id: "kept" }),
    [edit("a.ipynb", "nope"), edit("a.ipynb", "kept"), add("a.ipynb", "x", 9), add("cut.ipynb", "x"), add("a.py", "x")],
  ]);

  expect(results.slice(0, 9).filter(({ error }) => error)).toEqual([]);
  expect(results.slice(9).map(({ text }) => text)).toEqual([
    expect.stringMatching(
      /^0 \w{8} code: import os os\n1 kept code: plot\(\)\n2 intro markdown: # New "é" text\n3 \w{8} raw/,
    ),
    "plot()\n\n[Saved output]\none\ntwo\n<Figure> [image/png]",
    expect.stringContaining("a.ipynb has no cell nope"),
    expect.stringContaining("is not in cell kept"),
    expect.stringContaining("has 4 cells, so 9 is past its end"),
    expect.stringContaining("cut.ipynb is not a Jupyter notebook"),
    expect.stringContaining("Must be a .ipynb file"),
  ]);
  expect(stack.readFile("a.ipynb")).toContain(KEPT);
  expect(JSON.parse(stack.readFile("a.ipynb")).cells[2].source).toEqual(["# New\n", '"é"\n', "text"]);
  expect(stack.readFile("w.ipynb")).toBe(windows(stack.readFile("a.ipynb")));
  expect(JSON.parse(stack.readFile("old.ipynb")).cells[1]).not.toHaveProperty("id");
  expect(stack.readFile("cut.ipynb")).toBe(files["cut.ipynb"]);
});

test.skipIf(NO_KERNEL)("nbformat accepts what is written (needs it: set OUTLAST_TEST_PYTHON)", ({ stack }) => {
  const files = { "new.ipynb": "", "old.ipynb": OLD };
  const paths = Object.keys(files);
  const changes = [
    (book) => book.withCell(book.cells.length, "code", "1\n"),
    (book) => book.withCell(book.cells.length, "code", "1\n"),
    (book) => book.withCell(0, "markdown", "# Old"),
    (book) => book.withSource(book.cell("0"), '# New\n"é"'),
  ];
  for (const [path, text] of Object.entries(files))
    stack.writeFile(
      path,
      changes.reduce((now, change) => change(new Notebook(now, path)), text),
    );
  const check = `import json, nbformat, sys
for path in sys.argv[1:]: nbformat.validate(book := json.load(open(path))); print(len(book["cells"]))
assert nbformat.writes(nbformat.read("new.ipynb", 4)) + "\\n" == open("new.ipynb").read()`;
  const printed = execFileSync(PYTHON, ["-X", "utf8", "-W", "error::UserWarning", "-c", check, ...paths], {
    cwd: stack.dir,
  });
  expect(String(printed)).toBe("3\n4\n");
});
