import { expect, test } from "vitest";
import { NoteStream, partsIn } from "../../dist/activities/providers/json-replies.js";
import { callable } from "../../dist/activities/providers/next-calls.js";
import { CALL_PROBLEMS } from "../../dist/lib/engine/prompts.js";

const read = (text, stop) => partsIn({ parts: [{ type: "text", text }], stop }, { name: "llama/a/b" });

test("a reply that is cut off anywhere never becomes a call that runs", () => {
  const args = { path: "a.js", text: 'x = {"tool": "ls"}\n' };
  const whole = JSON.stringify({ note: "Write it.", tool: "create_file", arguments: args }, null, 1);
  expect(read(whole, "end")).toMatchObject([{ text: "Write it." }, { name: "create_file", args }]);
  for (let length = 0; length < whole.length; length++) {
    const calls = read(whole.slice(0, length), "length").filter(({ type }) => type === "call");
    expect(calls.filter(({ problem }) => problem !== CALL_PROBLEMS.cutOff)).toEqual([]);
    expect(() => read(whole.slice(0, length), "end")).toThrow("not valid");
  }
});

test("the user sees a reply's words as they arrive, and none of its JSON", () => {
  const json = String.raw`{"note": "A \"quote\".", "tool": "final_answer", "arguments": {"text": "Caf\u00e9\nnext"}}`;
  const stream = new NoteStream();
  expect([...json].map((piece) => stream.add(piece)).join("")).toBe('A "quote".\n\nCafé\nnext');
  expect(read(json, "end")).toEqual([{ type: "text", text: "Café\nnext" }]);
});

test("a small model can edit only what it has read, and cannot make one call a third time", () => {
  const tools = ["view_file", "replace_text", "call_tool"].map((name) => ({ name, parameters: { properties: {} } }));
  const step = (name, path, error) => [
    { role: "assistant", parts: [{ type: "call", id: "", name, args: { path } }] },
    { role: "results", results: [{ id: "", text: "1|if (a) {\n2|  b();\n3|  b();\n4|\n5|}", error }] },
  ];
  const after = (...steps) => {
    const next = callable({ tools, on_demand: [{ name: "add_root" }] }, steps.flat());
    return Object.fromEntries(next.map(({ name, parameters }) => [name, parameters.properties]));
  };
  const [read, missed] = [step("view_file", "a", false), step("replace_text", "a", true)];

  expect(after(step("view_file", "b", true))).toEqual({ view_file: {}, call_tool: { name: { enum: ["add_root"] } } });
  expect(after(read).replace_text).toEqual({ path: { enum: ["a"] } });
  expect(after(read, missed).replace_text.edits.items.properties.oldText.enum).toEqual(["if (a) {", "}"]);
  expect(after(read, step("replace_text", "a", false), missed).replace_text).toEqual({ path: { enum: ["a"] } });
  expect(after(read, missed, missed)).not.toHaveProperty("replace_text");
  expect(after(read, missed, missed, { role: "user", text: "Try again." })).toHaveProperty("replace_text");
});
