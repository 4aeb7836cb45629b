import { once } from "node:events";
import { createServer, request } from "node:http";
import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { listening } from "../support/mcp.js";
import { test } from "../support/stack.js";

test("the general conformance scenarios pass", async ({ stack }) => {
  const { url, token } = await listening(stack, "streamable-http", "--write", "--tools", "all");
  // The suite cannot send a token, so this adds it and changes nothing else.
  const proxy = createServer((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
    const onward = request(url, { method: incoming.method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());

  const target = `http://127.0.0.1:${proxy.address().port}/mcp`;
  const options = { preferLocal: true, localDir: import.meta.dirname, cwd: stack.outside };
  const scenarios = ["server-initialize", "ping", "tools-list", "resources-list", "dns-rebinding-protection"];
  const passes = scenarios.map(async (scenario) => {
    const { stdout } = await execa("conformance", ["server", "--url", target, "--scenario", scenario], options);
    expect(stdout, scenario).toMatch(/Passed: ([1-9])\/\1, 0 failed/);
  });
  await Promise.all(passes);
});
