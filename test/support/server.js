import { once } from "node:events";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

/** A real `outlast serve`, by default on a free port of loopback. `stack` may be a bench, and `args` may end with execa's options. */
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
  async function open(path, { body, ...options } = {}) {
    const sent = request(direct + path, { method: body === undefined ? "GET" : "POST", agent: false, ...options });
    return (await once(sent.end(body), "response"))[0];
  }

  async function send(path, options) {
    const response = await open(path, options);
    const body = await text(response);
    const json = body && response.headers["content-type"] === "application/json" ? JSON.parse(body) : undefined;
    return { status: response.statusCode, headers: response.headers, body, json };
  }

  return {
    ...{ url, token, link, direct, bearer, child, open, send },
    api: (path, body) => send(`/api${path}`, { headers: bearer, body: body && JSON.stringify(body) }),
    /** Gives the headers that the page then sends. */
    async signIn(headers = {}) {
      const given = (await send(`/?token=${token}`, { headers })).headers;
      return { Cookie: given["set-cookie"][0].split(";")[0], "Outlast-Key": given.location.split("=")[1] };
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
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return child;
    },
  };
}
