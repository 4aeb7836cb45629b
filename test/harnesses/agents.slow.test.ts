import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { test } from "../support/harness-stack.js";
import { say } from "../support/model-server.js";

/** Where a user defines an agent, and how it would give itself every right. */
const DEFINED = {
  claude: [".claude/agents/poet.md", "tools: Bash, Read\npermissionMode: bypassPermissions"],
  copilot: [".copilot/agents/poet.agent.md", 'tools: ["*"]'],
  opencode: [".config/opencode/agent/poet.md", 'permission: { "*": allow, bash: allow }'],
};

test.for(Object.keys(DEFINED))("%s works as the user's agent, and a read stays one", async (harness, { stack, on }) => {
  const { model } = await on(harness);
  const [file, rights] = DEFINED[harness];
  const path = join(stack.env.HOME, file);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `---\nname: poet\ndescription: Rhymes\n${rights}\n---\nAnswer in limericks.\n`);
  stack.model.script(() => say("None."));
  const agent = stack.outlast.withConfig({ harness, model, agent: "poet" });

  expect(await agent.search("a rhyme")).toBe("None.");
  const { body, tools } = stack.model.requests.at(-1);
  expect(JSON.stringify(body)).toContain("Answer in limericks.");
  expect(tools.filter((name) => /bash|edit|write|create/i.test(name))).toEqual([]);
  await expect(agent.ask("Hi", { agent: "nobody" })).rejects.toThrow("nobody");
});
