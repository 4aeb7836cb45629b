import { expect, test } from "vitest";
import { isUnfinished } from "../../dist/cli/chat/python/lines.js";

test("Enter goes on to another line only inside a statement or a block", () => {
  const unfinished = [
    "if a:",
    "if a:  # why",
    "if a:\n    b",
    "f(1,",
    "x = [\n",
    's = """a\nb',
    "@cache",
    "1 + \\",
    "%%time",
    "def f(a,\n      b):",
    "if (a and\n    b):\n    c",
  ];
  const finished = [
    "x = 1",
    "if a:\n    b\n    ",
    "s = '(:'",
    "f()  # (:",
    's = """a:\nb"""',
    "d = {\n'a':\n1}",
    "!ls (",
    "f(\n\n",
    "'a",
    "match = f(\n1)",
  ];
  expect([...unfinished, ...finished].filter(isUnfinished)).toEqual(unfinished);
});
