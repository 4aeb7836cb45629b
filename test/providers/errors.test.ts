import { expect } from "vitest";
import { ask, test } from "../support/direct-model.js";
import { httpError, MODELS, raw, say } from "../support/model-server.js";

const { messages: claude, responses: gpt, chat: local } = MODELS;
const bad = (message, more?) => httpError(400, { message, ...more });
const failed = (code, message) =>
  raw({ type: "response.created" }, { type: "response.failed", response: { error: { code, message } } });
const relayed = (code, reason) => ({ code, message: "Provider returned error", metadata: { raw: reason } });
const upstream = (type, message) => JSON.stringify({ type: "error", error: { type, message } });

test.for([
  [local, bad("Your request exceeded model token limit: 262144 (requested: 270000)"), 262_144],
  [local, bad("The input (9000 tokens) is longer than the model's context length (8192 tokens)."), 8192],
  [local, bad("This model's maximum prompt length is 131072 but the request contains 140000 tokens."), 131_072],
  [local, httpError(500, { message: "Input exceeds the model's maximum context length of 32,768 tokens" }), 32_768],
  [local, httpError(422, { message: "Please reduce the length of the messages." }), undefined],
  [local, raw({ error: { message: "The prompt is greater than the context length" } }), undefined],
  [
    local,
    httpError(400, relayed(400, upstream("invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"))),
    8,
  ],
  [
    gpt,
    httpError(429, { message: "Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000." }),
    30_000,
  ],
  [gpt, failed("server_error", "Your input exceeds the context window of this model."), undefined],
  [claude, bad("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000"), 200_000],
  [
    claude,
    raw({ type: "error", error: { type: "api_error", message: "Input is too long for requested model." } }),
    undefined,
  ],
])("overflow %# is known for one, with the window that it names", async ([model, reply, window], { server }) => {
  server.script([reply]);
  const { fault, hints } = await ask(server, model);

  expect([fault, hints.window, hints.spent]).toEqual(["overflow", window, undefined]);
});

test.for([
  [claude, bad("You have reached your specified workspace API usage limits."), "quota", /Add credit/],
  [claude, bad("Your organization has reached its monthly spend limit."), "quota", /spend limit/],
  [local, httpError(403, { message: "Key limit exceeded (total limit)." }), "quota", /Key limit/],
  [local, httpError(429, { message: "Too many tokens, please wait before trying again." }), "transient", /Too many/],
  [local, httpError(429, { message: "You exceed the token limit for this minute." }), "transient", /this minute/],
  [local, httpError(429, relayed(429, "m is rate-limited upstream")), "transient", /error: m is rate-limited upstream/],
  [local, httpError(400, relayed(400, upstream("overloaded_error", "Overloaded"))), "transient", /error: Overloaded/],
  [local, raw({ error: relayed(502, upstream("invalid_request_error", "Bad image")) }), "fatal", /error: Bad image/],
  [local, httpError(502, relayed(502, upstream("authentication_error", "Bad key"))), "transient", /Bad key/],
  [gpt, failed("bio_policy", "This was flagged."), "fatal", /\(bio_policy: This was flagged\)\.$/],
  [gpt, failed("image_too_large", "Too large an image."), "fatal", /Too large an image/],
  [gpt, failed("server_error", "Try again."), "transient", /Try again/],
])("failure %# has its class and its reason", async ([model, reply, fault, reason], { server }) => {
  server.script([reply]);

  expect(await ask(server, model)).toMatchObject({ fault, message: expect.stringMatching(reason) });
});

test.for([
  bad("Failed to call a function.", { code: "tool_use_failed" }),
  raw({ error: { type: "invalid_request_error", code: "tool_use_failed", message: "No such tool" } }),
  raw({ choices: [{ delta: {}, finish_reason: "function_call_filter: MALFORMED_FUNCTION_CALL" }] }),
])("bad call %#, which the provider threw away, is worth another try and was paid for", async (reply, { server }) => {
  server.script([reply]);
  const { fault, hints } = await ask(server, local);

  expect([fault, hints.malformed]).toEqual(["transient", true]);
  expect(hints.spent.input_tokens).toBeGreaterThan(0);
});

test("a broken reply is estimated from what arrived, and from the provider's count if that did", async ({ server }) => {
  const messages = [{ role: "user", text: "x".repeat(4000) }];
  server.script([say("y".repeat(400), { breaks: "close", usage: { input: 7000, cached: 6000 } })]);
  const spent = async (model) => (await ask(server, model, { messages })).hints.spent;

  expect(await spent(claude)).toMatchObject({ input_tokens: 7000, cached_tokens: 6000, output_tokens: 100 });
  for (const model of [gpt, local])
    expect(await spent(model)).toMatchObject({ input_tokens: expect.closeTo(1000, -1), output_tokens: 100 });
  server.script([raw({ choices: [] })]);
  expect(await spent(local)).toMatchObject({ input_tokens: expect.closeTo(1000, -1), output_tokens: 0 });
  for (const refusal of [httpError(529), raw({ error: { message: "Overloaded" } })]) {
    server.script([refusal]);
    expect(await spent(refusal.status ? claude : local)).toBeUndefined();
  }
});
