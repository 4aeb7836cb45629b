import { describe, expect, onTestFinished, vi } from "vitest";
import { ask, listening, test } from "../support/direct-model.js";
import { MODELS, say } from "../support/model-server.js";
import { chat } from "../support/wires/chat.js";
import { messages } from "../support/wires/messages.js";
import { responses } from "../support/wires/responses.js";

const at = (url) => ({
  env: { ANTHROPIC_BASE_URL: url, OPENAI_BASE_URL: `${url}/v1`, OUTLAST_LOCAL_URL: `${url}/v1` },
});

describe.for(Object.entries(MODELS))("%s", ([name, model]) => {
  const wire = { messages, responses, chat }[name];

  test("a redirect is followed within its origin, and nothing is sent to another", async ({ server }) => {
    server.script([say("Done.")]);
    const url = await listening((request, response) => {
      const [, to, path] = /^\/(here|away|loop)?\/?(.*)/.exec(request.url);
      const location = { here: `/${path}`, away: `${server.url}/${path}`, loop: request.url }[to];
      return location ? response.writeHead(307, { location }).end() : server.serve(request, response);
    });

    expect(await ask(server, model, at(`${url}/here`))).toMatchObject({ draft: "Done." });
    expect((await ask(server, model, at(`${url}/loop`))).message).toContain("redirects (in a loop)");
    expect(await ask(server, model, at(`${url}/away`))).toMatchObject({
      fault: "fatal",
      message: expect.stringMatching(`redirects \\(to ${server.url}\\)\\. Set \\w+_URL`),
    });
    expect(server.requests).toHaveLength(1);
  });

  /** Minutes pass on a fake clock, with a ping in each if `pings`. Then the reply is sent, if it is still awaited. */
  async function thinkFor(server, minutes, { pings }) {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
    onTestFinished(() => void vi.useRealTimers());
    let arrive = (_) => {};
    const arrived = new Promise((resolve) => (arrive = resolve));
    const url = await listening((request, response) => arrive([request, response]));
    let outcome: unknown;
    const asked = ask(server, model, at(url)).then((result) => (outcome = result));
    const [request, response] = await arrived;
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    for (let minute = 0; minute < minutes && !outcome; minute++) {
      if (pings) response.write(wire.ping);
      // The client is in this process, and reads what was written within a few turns of the event loop.
      for (let turn = 0; turn < 5; turn++) await new Promise(setImmediate);
      vi.advanceTimersByTime(60_000);
    }
    server.script([say("Done.")]);
    await server.serve(request, Object.assign(response, { writeHead: () => response }));
    return asked;
  }

  test("a model that pings for 50 minutes is waited for", async ({ server }) => {
    expect(await thinkFor(server, 50, { pings: true })).toMatchObject({ draft: "Done." });
  });

  test.for([
    [6, false, /sent nothing for 5m/],
    [61, true, /sent only pings for 1h/],
  ])("after %i minutes, with pings: %s, it is not", async ([minutes, pings, cause], { server }) => {
    const { fault, message, hints } = await thinkFor(server, minutes, { pings });

    expect([fault, message]).toEqual(["transient", expect.stringMatching(cause)]);
    expect(hints.spent.input_tokens).toBeGreaterThan(0);
  });
});
