import { setImmediate as tick } from "node:timers/promises";
import { Hono } from "hono";
import { expect, test } from "vitest";
import { Streams } from "../../dist/cli/serve/streams.js";

const TOTAL = 1000;

async function open(token = () => "token") {
  const source = { made: 0, hasEnded: false };
  async function* messages() {
    try {
      while (source.made < TOTAL) yield { data: String(++source.made) };
    } finally {
      source.hasEnded = true;
    }
  }
  const streams = new Streams(token, expect.unreachable);
  const response = await new Hono().get("/", (c) => streams.respond(c, { messages, keepAlive: "" })).request("/");
  const reader = response.body.getReader();
  for (let read = 0; read < 5; read++) await reader.read();
  await tick();
  return { source, reader };
}

test("a source is read no faster than its client reads, and no more once that has left", async () => {
  const { source, reader } = await open();
  expect(source.hasEnded).toBe(false);
  await reader.cancel();
  await expect.poll(() => source.hasEnded).toBe(true);
  expect(source.made).toBeLessThan(10);
});

test("a stream ends when the token is replaced", async () => {
  let token = "old";
  const { source, reader } = await open(() => token);
  token = "new";
  while (!(await reader.read()).done);
  expect(source.made).toBeLessThan(10);
});
