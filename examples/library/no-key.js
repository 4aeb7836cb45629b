// Needs no key: a scripted model fixes a real test in a scratch folder, at its second attempt. node no-key.js
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Outlast } from "outlast";
import { scriptedModel } from "outlast/testing";

const cwd = mkdtempSync(join(tmpdir(), "outlast-example-"));
writeFileSync(join(cwd, "sum.js"), "module.exports = (a, b) => a - b;\n");
writeFileSync(join(cwd, "test.js"), 'require("node:assert").equal(require("./sum.js")(2, 3), 5);\n');

const edit = (oldText, newText) => ({
  calls: [{ name: "replace_text", args: { path: "sum.js", edits: [{ oldText, newText }] } }],
});
const model = scriptedModel([edit("a - b", "a * b"), "It multiplies now.", edit("a * b", "a + b"), "It adds now."]);

const { iterations, report } = await new Outlast({ model, cwd }).until("Fix the sum", { gate: "node test.js" });
console.log(`Attempt ${iterations}: ${report}`);
rmSync(cwd, { recursive: true });
