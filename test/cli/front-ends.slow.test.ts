// The vault, specifications, extensions and a kernel, all at once, from an editor and from the chat.
import { readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect } from "vitest";
import { apiCall, pets } from "../support/apis.js";
import { Editor } from "../support/editor.js";
import { example, install } from "../support/extensions.js";
import { NO_KERNEL, userKernel } from "../support/kernel.js";
import { json, site } from "../support/site.js";
import { test, tool } from "../support/stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

const STEPS = [
  [tool("remember", { text: "Rex belongs to asha@example.com.", key: "rex" }), /^Kept as/],
  [tool("memory_search", { query: "Rex" }), /Rex belongs to \[EMAIL\]/],
  [tool("api_load", { src: "pets.json" }), /3 operations/],
  [apiCall("remove", { id: 1 }), /^HTTP 200/],
  [tool("deploy_status"), /^v1.4$/],
  [tool("run_python", { code: "rate * 21" }), /^42$/],
];

async function prepared(stack) {
  const { url, host } = await site({ "*": json({}) });
  stack.writeFile("pets.json", JSON.stringify(pets(url)));
  stack.writeFile("DEPLOYED", "v1.4");
  install(stack, { "deploys.ts": example("extensions/deploys.ts"), "typo.js": "export function setup( {" });
  const { name, cell } = await userKernel(stack);
  await cell("rate = 2");
  const model = stack.script([...STEPS.map(([call]) => ({ calls: [call] })), { text: "All reached." }]);
  const checkResults = async () => {
    const [{ id }] = await stack.outlast.runs.list({ here: true });
    const texts = (await stack.events(id, "result")).map(({ text }) => text);
    expect(texts).toEqual(STEPS.map(([, text]) => expect.stringMatching(text)));
  };
  const flags = ["--vault", "--pii", "redact", "--spec", "--allow-host", host, "--model", model];
  return { url, name, flags, checkResults };
}

describe.skipIf(NO_KERNEL)("every capability (needs ipykernel: set OUTLAST_TEST_PYTHON)", () => {
  test("reaches an editor", async ({ stack }) => {
    const { url, name, flags, checkResults } = await prepared(stack);
    const editor = await Editor.open(stack, [...flags, "--kernel", name]);
    await editor.begin();
    await expect
      .poll(() => editor.of("available_commands_update")[0]?.availableCommands)
      .toMatchObject([{ name: "deploys", description: "what is deployed" }]);
    expect([await editor.prompt("/deploys"), editor.said()]).toEqual(["end_turn", "v1.4"]);

    expect(await editor.prompt("/srv is full. Look.")).toBe("end_turn");
    await checkResults();
    expect(editor.questions.map((question) => JSON.stringify(question))).toEqual(
      [`DELETE ${url}/pets/1`, "not confined"].map((text) => expect.stringContaining(text)),
    );
    expect(JSON.stringify(editor.updates)).toContain("typo.js was not loaded");
    expect(await editor.close()).toBe(0);
  });

  test.skipIf(NO_TMUX)("reaches the chat, which joins a kernel and saves a plot", async ({ stack }) => {
    const { url, name, flags, checkResults } = await prepared(stack);
    const chat = await terminal(stack, flags, { rows: 60, columns: 140 });
    await chat.shows("typo.js was not loaded");
    await chat.enter(`/join ${name}`);
    await chat.shows(`Python in ${name}`);
    await chat.enter("display({'image/png': 'UE5H', 'text/plain': '<Figure>'}, raw=True)");
    await chat.shows("plot.png");
    const [, plot] = /<Figure> (\S+plot\.png)/.exec(await chat.screen());
    expect(readFileSync(plot, "utf8")).toBe("PNG");
    rmSync(dirname(plot), { recursive: true });

    await chat.enter("/agent Look.");
    for (const preview of [`DELETE ${url}/pets/1`, `# in the kernel ${name}`]) {
      await chat.shows(preview);
      await chat.press("y");
    }
    await chat.shows("All reached.");
    await checkResults();
  });
});
