import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished } from "vitest";
import { Address } from "../../dist/cli/serve/address.js";
import { startServer } from "../support/server.js";
import { JSON_TYPE, test } from "./server.js";

const MIB = 1024 * 1024;

test("no route and no file is served without the token", async ({ served: { server } }) => {
  const { paths } = (await server.api("/openapi.json")).json;
  for (const [path, methods] of Object.entries(paths))
    for (const method of Object.keys(methods)) {
      const { status, json } = await server.send(path.replace(/\{\w+\}/g, "last"), { method });
      expect([path, status, json.error.message]).toEqual([path, 401, expect.stringContaining("Bearer")]);
    }
  for (const path of ["/", "/app.js", "/nothing", "/?token=", `/app.js?token=${server.token}`]) {
    const { status, body, headers } = await server.send(path);
    expect([status, headers["set-cookie"]]).toEqual([401, undefined]);
    expect(body).toContain("outlast serve --link");
  }
  for (const Authorization of ["Bearer", `Bearer ${server.token}0`, `Bearer ${server.token.slice(1)}`, server.token])
    expect((await server.send("/api/runs", { headers: { Authorization } })).status).toBe(401);
  expect((await server.send(`/api/runs?token=${server.token}`)).status).toBe(401);
});

test("the link gives a cookie and a key, which are not the token and are good only at their origin", async ({
  served,
}) => {
  const { server, stack } = served;
  const { status, headers } = await server.send(server.link.slice(server.url.length));
  expect([status, headers.location]).toEqual([303, expect.stringMatching(/^\/\?key=\w{64}$/)]);
  expect(headers["set-cookie"]).toEqual([expect.stringMatching(/; Path=\/; HttpOnly; SameSite=Lax$/)]);

  const cookie = await server.signIn();
  expect(JSON.stringify(cookie)).not.toContain(server.token);
  expect((await server.send("/api/runs", { headers: cookie })).status).toBe(200);
  expect((await server.send("/api/runs", { headers: { ...cookie, Host: "localhost:1" } })).status).toBe(401);
  expect(statSync(join(stack.home, "data/serve-token")).mode & 0o077).toBe(0);
});

test("a foreign Host or Origin is refused even with the token", async ({ served: { server } }) => {
  const foreign = [
    ...["other.example", "127.0.0.1.other.example", "192.0.2.1"].map((Host) => ({ Host })),
    ...["https://other.example", "http://127.0.0.1:1", "null"].map((Origin) => ({ Origin })),
  ];
  for (const header of foreign) {
    const { status, headers } = await server.send("/api/runs", { headers: { ...server.bearer, ...header } });
    expect([header, status, headers["access-control-allow-origin"]]).toEqual([header, 403, undefined]);
  }
  const forwarded = { ...server.bearer, Host: "localhost:9000", Origin: "http://localhost:9000" };
  expect((await server.send("/api/runs", { headers: forwarded })).status).toBe(200);
});

test("the cookie, which other ports receive, opens the page's files and nothing else", async ({
  served: { server },
}) => {
  const { Cookie, ...key } = await server.signIn();
  const own = { ...JSON_TYPE, Origin: server.url, "Sec-Fetch-Site": "same-origin" };
  const { paths } = (await server.api("/openapi.json")).json;
  for (const [path, methods] of Object.entries(paths))
    for (const method of Object.keys(methods)) {
      const { status } = await server.send(path.replace(/\{\w+\}/g, "last"), { method, headers: { ...own, Cookie } });
      expect([path, status]).toEqual([path, 401]);
    }
  expect((await server.send("/%61pi/runs", { headers: { Cookie } })).status).toBe(401);

  const post = async (headers) =>
    (await server.send("/api/runs", { body: "{}", headers: { ...own, ...headers } })).status;
  // It has passed the guards, and lacks a task.
  expect(await post({ Cookie, ...key })).toBe(400);
  expect(await post({ Cookie, ...key, Origin: "null" })).toBe(400);
  expect(await post({ Cookie, ...key, Origin: "http://127.0.0.1:1" })).toBe(403);
  expect(await post(key)).toBe(401);
  expect(await post({ Cookie, "Outlast-Key": Cookie.split("=")[1] })).toBe(401);

  // As from a notification.
  expect((await server.send("/", { headers: { Cookie, "Sec-Fetch-Site": "cross-site" } })).status).toBe(200);
  for (const path of ["/?token=", "/?token=wrong", "/?key=wrong"])
    expect((await server.send(path, { headers: { Cookie } })).headers.location).toBe("/");
});

test("the page is served with its policy, a tag and gzip, and the API is never stored", async ({ served }) => {
  const { open, send, api, bearer } = served.server;
  const script = await open("/app.js", { headers: { ...bearer, "Accept-Encoding": "br, gzip" } });
  const built = readFileSync(fileURLToPath(new URL("../../dist/web/app.js", import.meta.url)));
  expect(gunzipSync(await buffer(script)).equals(built)).toBe(true);
  expect(script.headers["content-type"]).toContain("text/javascript");
  expect((await send("/app.js", { headers: { ...bearer, "If-None-Match": script.headers.etag } })).status).toBe(304);
  expect((await send("/..%2Fbuild.json", { headers: bearer })).status).toBe(404);

  const [page, runs, refused] = [await send("/", { headers: bearer }), await api("/runs"), await send("/")];
  for (const { headers } of [page, runs, refused]) {
    expect(headers).toMatchObject({ "x-content-type-options": "nosniff", "referrer-policy": "no-referrer" });
    expect(headers["content-security-policy"]).toMatch(/^default-src 'self';.* frame-ancestors 'none'$/);
    expect(headers["content-security-policy"]).not.toMatch(/unsafe|data:|http|\*/);
  }
  expect(runs.headers["cache-control"]).toBe("no-store");
});

test("a large body is refused before it has all come, whether or not it says its length", async ({ served }) => {
  const { direct, bearer, api } = served.server;
  for (const [length, first] of [
    [{ "Content-Length": 1000 * MIB }, 1],
    [{}, MIB + 1],
  ] as const) {
    const sent = request(`${direct}/api/runs`, { method: "POST", headers: { ...bearer, ...length }, agent: false });
    sent.write(" ".repeat(first));
    const [response] = await once(sent, "response");
    expect([response.statusCode, String(await buffer(response))]).toEqual([413, expect.stringContaining(`${MIB}`)]);
    sent.destroy();
  }
  expect((await api("/runs")).status).toBe(200);
});

test("wrong requests are told what is wrong", async ({ served: { server } }) => {
  for (const [path, options, status, said] of [
    ["/runs", { body: "{" }, 400, "not JSON"],
    ["/runs", { body: Buffer.from([0x22, 0xff, 0x22]) }, 400, "not JSON"],
    ["/runs", { body: "[]" }, 400, "a JSON object"],
    ["/runs", { body: "" }, 400, "task"],
    ["/runs?task=x", { body: "{}" }, 400, "query"],
    ["/runs?limit=few", {}, 400, "limit"],
    ["/runs/a%2Fb", {}, 404, "no run a/b"],
    ["/runs/%E0%A4", {}, 404, "no run"],
    ["/runs/none/events", {}, 404, "no run none"],
    ["/runs/none/events", { headers: { ...server.bearer, "Last-Event-ID": "x" } }, 400, "after"],
    ["/runs", { method: "DELETE" }, 405, "not DELETE"],
    ["/nothing", {}, 404, "openapi.json"],
  ] as const) {
    const got = await server.send(`/api${path}`, { headers: server.bearer, ...options });
    const kind = status === 404 ? "failure" : "usage";
    expect([path, got.status, got.json]).toEqual([
      path,
      status,
      { error: { kind, message: expect.stringContaining(said) } },
    ]);
  }
});

test("behind TLS the cookie is Secure, and a new token signs it out at once", async ({ fresh }) => {
  const server = await startServer(fresh, "--url", "https://outlast.example");
  onTestFinished(async () => void (await server.stop()));
  expect(server.link).toBe(`https://outlast.example/?token=${server.token}`);
  const { headers } = await server.send(`/?token=${server.token}`);
  expect(headers["set-cookie"]).toEqual([expect.stringMatching(/^__Host-.*; Secure/)]);

  // One proxy passes the Host on, and another puts the listener's in its place.
  for (const host of [{ Host: "outlast.example" }, {}]) {
    const own = { ...host, ...(await server.signIn(host)), ...JSON_TYPE, Origin: server.url };
    expect((await server.send("/api/runs", { body: "{}", headers: own })).status).toBe(400);
    const plain = { ...own, Origin: "http://outlast.example" };
    expect((await server.send("/api/runs", { body: "{}", headers: plain })).status).toBe(403);
  }

  const cookie = await server.signIn();
  const { url, token } = await fresh.json("serve", "--link", "--new-token");
  expect(url).toBe(server.url);
  for (const old of [cookie, server.bearer])
    expect((await server.send("/api/runs", { headers: old })).status).toBe(401);
  expect((await server.send("/api/runs", { headers: { Authorization: `Bearer ${token}` } })).status).toBe(200);
});

test("what cannot be served gets one line", async ({ served: { server, stack } }) => {
  const fixed = (OUTLAST_SERVE_TOKEN) => ({ env: { OUTLAST_SERVE_TOKEN } });
  const cases = [
    [["--port", new URL(server.url).port], 1, "is in use"],
    [["--host", "0.0.0.0"], 2, "--allow-http"],
    [["--root", "missing"], 2, "missing"],
    [["--url", "https://outlast.example", fixed("short")], 2, "16 characters"],
    [["--new-token", fixed("chosen")], 2, "fixes the token"],
  ] as const;
  await Promise.all(
    cases.map(async ([args, code, said]) => {
      const { exitCode, stdout, stderr } = await stack.cli("serve", ...args);
      expect([exitCode, stdout, stderr.split("\n")]).toEqual([code, "", [expect.stringContaining(said)]]);
    }),
  );
});

test("plain HTTP stays on loopback unless allowed, and even then no foreign name is answered", () => {
  for (const host of ["localhost", "127.0.0.2", "::1", "[::1]"]) expect(new Address({ host }).isExposed).toBe(false);
  for (const flags of [{ host: "::" }, { host: "0" }, { host: "192.0.2.1" }, { url: "http://outlast.example" }])
    expect(() => new Address(flags)).toThrow("--allow-http");
  for (const host of ["", "localhost:80", "a/b"]) expect(() => new Address({ host })).toThrow("--host must");
  for (const url of ["outlast.example", "https://outlast.example/inbox", "https://me:pw@outlast.example", "ftp://a"])
    expect(() => new Address({ url })).toThrow("--url must");

  const open = new Address({ host: "0.0.0.0", "allow-http": true });
  expect(open.originFor("192.0.2.1:8766")).toBe("http://192.0.2.1:8766");
  for (const header of ["other.example", "other.example@127.0.0.1", ""]) expect(open.originFor(header)).toBeUndefined();
});
