// The provider tests prove something only as long as this server refuses what the real APIs do.
import { expect } from "vitest";
import { call, KEY, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const WIRES = [
  ["sonnet", "messages", "messages"],
  ["gpt", "responses", "input"],
  ["local/m", "chat/completions", "messages"],
];

test.for(WIRES)(
  "a request that %s made is accepted, and refused once it is damaged",
  async ([model, path, list], { stack }) => {
    stack.model.script([call("ls", { path: "." }, { thinking: "Look first." }), say("Done.")]);
    await stack.outlast.runs.wait((await stack.outlast.runs.start("Go", { model })).id);
    const { body } = stack.model.requests.at(-1);
    const json = JSON.stringify(body);
    const items = body[list];
    const refusal = async (text, key = KEY) => {
      const headers = { authorization: `Bearer ${key}`, "anthropic-version": "2026-10-21" };
      const response = await fetch(`${stack.model.url}/v1/${path}`, { method: "POST", headers, body: text });
      const answer = await response.text();
      return response.ok ? null : answer;
    };

    expect(await refusal(json)).toBeNull();
    expect(await refusal(json, "wrong")).toMatch(/API key/);
    expect(await refusal(JSON.stringify({ ...body, [list]: items.slice(0, -1) }))).toMatch(/No result follows/);
    expect(await refusal(JSON.stringify({ ...body, [list]: [...items, items.at(-1)] }))).toMatch(/answers no call/);
    expect(await refusal(json.replace("Look first.", "Look last."))).toMatch(/signature|encrypted/);
    expect(await refusal(json.replace('"Go"', '"\\ud83d"'))).toMatch(/surrogate/);
    expect(await refusal(json.replace(/(?<="input":)\{"path":"\."\}|(?<="arguments":)"\{.*?\}"/, '"{"'))).toMatch(
      /JSON/,
    );
    if (path === "messages") expect(await refusal(json.replace("You are", "Thou art"))).toMatch(/signature/);
  },
);
