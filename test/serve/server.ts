import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { test as base, withStack } from "../support/stack.js";

export const JSON_TYPE = { "Content-Type": "application/json" };

/** A real `outlast serve`, by default on a free port of loopback. `args` may end with execa's options. */
export async function startServer(stack, ...args) {
  const child = stack.cli("serve", "--json", ...(args.includes("--port") ? [] : ["--port", "0"]), ...args);
  const firstLine = async (stream) => (await once(createInterface(stream), "line"))[0];
  const printed = Promise.all([firstLine(child.stdout), firstLine(child.stderr)]);
  const [line, notice] = await Promise.race([printed, child.then(({ stderr }) => ["", stderr])]);
  const direct = /^Listening on (\S+)\. /.exec(notice)?.[1];
  if (!direct) throw new Error(notice);
  const { url, token, link } = JSON.parse(line);
  const bearer = { Authorization: `Bearer ${token}` };

  /** Not `fetch`, which would not send a `Host` of the test's choosing. */
  async function open(path, { body, ...options }: { body?; method?; headers? } = {}): Promise<IncomingMessage> {
    const sent = request(direct + path, { method: body === undefined ? "GET" : "POST", agent: false, ...options });
    return (await once(sent.end(body), "response"))[0];
  }

  async function send(path, options?) {
    const response = await open(path, options);
    const body = await text(response);
    const json = body && response.headers["content-type"] === "application/json" ? JSON.parse(body) : undefined;
    return { status: response.statusCode, headers: response.headers, body, json };
  }

  return {
    ...{ url, token, link, direct, bearer, child, open, send },
    api: (path, body?) => send(`/api${path}`, { headers: bearer, body: body && JSON.stringify(body) }),
    async signIn(headers = {}) {
      const [cookie] = (await send(`/?token=${token}`, { headers })).headers["set-cookie"];
      return { Cookie: cookie.split(";")[0] };
    },
    /** The stream's events as they come, each as its fields. `ended` rejects if it is cut off. */
    async listen(path, headers = {}) {
      const response = await open(`/api${path}`, { headers: { ...bearer, ...headers } });
      const events = [];
      let rest = "";
      response.setEncoding("utf8").on("data", (chunk) => {
        const blocks = (rest + chunk).split("\n\n");
        rest = blocks.pop();
        const all = blocks.map((block) => Object.fromEntries(block.split("\n").map((field) => field.split(/: (.*)/s))));
        events.push(...all.filter(({ data }) => data));
      });
      return { events, ended: once(response, "end"), close: () => response.destroy() };
    },
    stop() {
      child.kill("SIGTERM");
      return child;
    },
  };
}

export const test = base.extend({
  /** One server and one project for the whole file. */
  served: [
    ({ shared }, use) =>
      withStack(shared, async (stack) => {
        const server = await startServer(stack);
        await use({ server, stack });
        await server.stop();
      }),
    { scope: "file" },
  ],
});
