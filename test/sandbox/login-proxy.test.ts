import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, request } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { startLoginProxy } from "../../dist/activities/sandbox/login-proxy.js";

const TOKEN = "kept-7c1d90ab55e2";

type Pages = Record<string, { body?: string | Buffer; status?: number; headers?: object }>;

/** A registry that refuses what is not signed, behind the proxy. `login` and `locked` are paths on it. */
async function behindProxy(login: string, { pages = (_url: string): Pages => ({}), locked = [], variable = "" } = {}) {
  const server = createServer(({ url: path, headers }, response) => {
    const page = pages(url)[path] ?? {};
    if (headers.authorization !== `Bearer ${TOKEN}`) response.writeHead(401).end();
    else if (headers["if-none-match"]) response.writeHead(304).end();
    else response.writeHead(page.status ?? 200, { "content-type": "text/plain", ...page.headers }).end(page.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const folder = mkdtempSync(join(tmpdir(), "login-"));
  const logins = [{ url: url + login, authorization: `Bearer ${TOKEN}`, variable }];
  const registries = { logins, locked: locked.map((path) => url + path), certificates: [] };
  const proxy = await startLoginProxy(join(folder, "p"), registries, {});
  onTestFinished(async () => {
    await proxy.close();
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  });

  const get = async (path: string, headers = {}) => {
    const sent = request({ socketPath: proxy.socket, path: url + path, headers, agent: false }).end();
    const [reply] = (await once(sent, "response")) as [IncomingMessage];
    return { status: reply.statusCode, reason: reply.statusMessage, headers: reply.headers, body: await text(reply) };
  };
  const signedOf = async (paths: string[]) => {
    const replies = await Promise.all(paths.map((path) => get(path)));
    return paths.filter((_, index) => replies[index].status !== 401);
  };
  return { get, signedOf };
}

test("a login signs what is under its address or in a trusted lock file, and nothing else on its origin", async () => {
  const locked = ["/api/projects/7/npm/@a/b/-/b-1.tgz", "/team/lib.git"];
  const { get, signedOf } = await behindProxy("/api/npm/ours/", { locked });
  const own = [
    "/api/npm/ours/@a%2fb",
    "/api/npm/ours/auth",
    "/api/npm/ours/auth/-/auth-1.tgz",
    "/api/projects/7/npm/%40a/b/-/b-1.tgz",
    "/team/lib.git/info/refs?service=git-upload-pack",
  ];
  const others = [
    "/api/projects/7/variables",
    "/api/npm/ours-too/b",
    "/api/npm/ours/../../user",
    "/api/npm/ours/..%2f..%2fuser",
    "/api/npm/ours/%252e%252e/user",
    "/api/npm/ours/..;/user",
    "/team/other.git/info/refs",
  ];
  expect(await signedOf([...own, ...others])).toEqual(own);
  expect((await get("/api/projects/7/variables")).reason).toContain("without your login");
});

test("a login is not handed back, even where it covers the whole origin", async () => {
  const headers = { "content-encoding": "gzip", "set-cookie": "session=1" };
  const pages = () => ({ "/settings": { body: gzipSync(`_authToken=${TOKEN}`), headers } });
  const { get, signedOf } = await behindProxy("/", { pages });
  const accounts = ["/api/npm/auth", "/API/npm//auth/", "/api/npm/ours/auth/team", "/-/npm/v1/tokens", "/v2/token"];
  expect(await signedOf(["/greet", ...accounts, "/api/security/apiKey", "/api/v1/api_key.json"])).toEqual(["/greet"]);

  const echoed = await get("/settings", { "accept-encoding": "gzip" });
  expect([echoed.body, echoed.headers["set-cookie"]]).toEqual(["_authToken=withheld", undefined]);
});

test("the downloads that an index names are signed, though the client has the index in its cache", async () => {
  const pages = (url: string) => ({
    "/index/npm": {
      body: JSON.stringify({ readme: `${url}/readme.tgz`, versions: { 1: { dist: { tarball: `${url}/get/1` } } } }),
    },
    "/index/html/": { body: '<a href="../../files/a.whl#sha256=0">a</a> <a href="/profile">You</a>' },
    "/index/json/": { body: JSON.stringify({ files: [{ url: "/files/b.tar.gz" }] }) },
    "/index/moved": { status: 302, headers: { location: "/store/c" } },
  });
  const { get, signedOf } = await behindProxy("/index", { pages });
  const named = ["/get/1", "/files/a.whl", "/files/a.whl.metadata", "/files/b.tar.gz", "/store/c"];
  expect(await signedOf(named)).toEqual([]);

  for (const path of Object.keys(pages("")))
    expect((await get(path, { "if-none-match": "1" })).headers["cache-control"]).toBe("no-store");
  expect(await signedOf([...named, "/readme.tgz", "/profile", "/get/1/more", "/files/c.whl"])).toEqual(named);
});

test("crates are signed where their registry's index says that they are", async () => {
  const pages = (url: string) => ({ "/index/config.json": { body: JSON.stringify({ dl: `${url}/crates/{crate}` }) } });
  const { signedOf } = await behindProxy("/index/", { pages, variable: "CARGO_REGISTRIES_OURS_TOKEN" });
  expect(await signedOf(["/crates/greet", "/user"])).toEqual(["/crates/greet"]);
});
