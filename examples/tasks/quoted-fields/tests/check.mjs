import assert from "node:assert";

const { splitRow } = await import(`${process.cwd()}/row.mjs`);
assert.deepEqual(splitRow("a,b,c"), ["a", "b", "c"]);
assert.deepEqual(splitRow(",a,,"), ["", "a", "", ""]);
assert.deepEqual(splitRow('"Oslo, Norway",1'), ["Oslo, Norway", "1"]);
assert.deepEqual(splitRow('"a ""b"", c",""'), ['a "b", c', ""]);
