// Every call here goes to a loopback server of this file's own.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { rawAddress } from "../../dist/activities/tools/api/load.js";
import { catalogOf } from "../../dist/activities/tools/api/parse.js";
import { buildRequest, isRead } from "../../dist/activities/tools/api/request.js";
import { apiCall, pets } from "../support/apis.js";
import { overStdio } from "../support/mcp.js";
import { test, tool } from "../support/pooled-stack.js";
import { json, redirect, site } from "../support/site.js";

const TOKEN = "tok/5f0c2a9e+71d8~4b36";

const read = (document) => catalogOf({ bytes: Buffer.from(JSON.stringify(document)) });
const query = (name, more?) => ({ name, in: "query", ...more });
const bodied = (type) => ({ requestBody: { content: { [type]: { schema: { type: "object" } } } } });

test("each format's parameters are written as it says, and stay text", () => {
  const list = [query("tag"), query("ids", { explode: false }), query("f", { style: "deepObject" }), query("_method")];
  const parameters = [...list, query("id"), { name: "X-Trace", in: "header" }, { name: "Host", in: "header" }];
  const [show, form, upload] = read({
    openapi: "3.0.0",
    servers: [{ url: "https://{region}.api.test/v1/", variables: { region: { default: "eu" } } }],
    paths: {
      "/a/{id}": { parameters, get: {} },
      "@other.test/b": { post: bodied("application/x-www-form-urlencoded"), put: bodied("multipart/form-data") },
    },
  }).operations;
  const request = buildRequest(show, { id: "x?y#z", "query.id": 1, tag: ["a", "b c"], ids: [1, 2], f: { n: true } });
  expect(`${request.url}`).toBe("https://eu.api.test/v1/a/x%3Fy%23z?tag=a&tag=b%20c&ids=1%2C2&f%5Bn%5D=true&id=1");
  expect([request, buildRequest(show, { id: 1, _method: "DELETE" })].map(isRead)).toEqual([true, false]);
  const posted = buildRequest(form, { body: { a: "b&c", d: { e: 1 } } });
  expect([posted.url.host, posted.body]).toEqual(["eu.api.test", "a=b%26c&d%5Be%5D=1"]);
  expect(buildRequest(upload, { body: { a: "b" } }).body).toContain('name="a"\r\n\r\nb\r\n--');
  for (const [params, message] of [
    [{}, "needs id"],
    [{ id: "" }, "cannot be empty"],
    [{ id: ".." }, "cannot be . or .."],
    [{ id: 1, Host: "other.test" }, "has no parameter Host"],
    [{ id: 1, "X-Trace": "a\r\nb: c" }, "one line"],
  ])
    expect(() => buildRequest(show, params)).toThrow(message);

  const shared = ["ApiVersion", "SubscriptionId"].map((name) => ({
    $ref: `../types.json#/parameters/${name}Parameter`,
  }));
  const own = [query("comp", { required: true, enum: ["list"] }), query("p", { collectionFormat: "pipes" })];
  const azure = {
    swagger: "2.0",
    info: { version: "2024-01-01" },
    "x-ms-parameterized-host": { hostTemplate: "{account}.blob.test", parameters: [{ name: "account" }] },
    "x-ms-paths": { "/{subscriptionId}?comp=list": { get: { parameters: [...shared, ...own] } } },
  };
  expect(() => buildRequest(read(azure).operations[0], { subscriptionId: "s" })).toThrow("base_url");
  azure["x-ms-parameterized-host"].parameters[0].default = "me";
  expect(`${buildRequest(read(azure).operations[0], { subscriptionId: "s", p: [1, 2] }).url}`).toBe(
    "https://me.blob.test/s?api-version=2024-01-01&comp=list&p=1%7C2",
  );

  const cancel = { httpMethod: "POST", path: "v1/{+name}:cancel", parameters: { name: { location: "path" } } };
  const resources = { projects: { resources: { jobs: { methods: { cancel } } } } };
  const [job] = read({ discoveryVersion: "v1", rootUrl: "https://g.test/", resources }).operations;
  expect([job.id, `${buildRequest(job, { name: "p/1" }).url}`]).toEqual([
    "projects.jobs.cancel",
    "https://g.test/v1/p/1:cancel",
  ]);
  expect(rawAddress("https://github.com/a/b/blob/main/c.yaml")).toBe(
    "https://raw.githubusercontent.com/a/b/main/c.yaml",
  );
});

test("circular and outside references, and thousands of operations, load safely", async ({ stack }) => {
  const routes = {};
  const { url, host, requests } = await site(routes);
  const to = (name) => ({ $ref: `#/components/schemas/${name}` });
  // Unfolded, each of these has 20 times the fields of the next.
  const wide = (n) => [`W${n}`, { allOf: Array(20).fill(to(`W${n + 1}`)) }];
  const outside = { web: { $ref: `${url}/other.json#/X` }, file: { $ref: "../secret.json" } };
  const schemas = {
    ...Object.fromEntries(Array.from({ length: 30 }, (_, n) => wide(n))),
    Loop: to("Loop"),
    Node: { properties: { next: to("Node"), loop: to("Loop"), ...outside, wide: to("W0") } },
  };
  const post = { operationId: "grow", requestBody: { content: { "application/json": { schema: to("Node") } } } };
  const many = Array.from({ length: 5000 }, (_, n) => [`/${n}`, { get: {} }]);
  const paths = { "/tree": { post }, ...Object.fromEntries(many) };
  routes["/big.json"] = json({ openapi: "3.0.0", paths, components: { schemas } });
  const bad = {
    "a.json": '{"openapi": ',
    "b.yaml": "name: x",
    "c.html": "<!DOCTYPE html>",
    "d.yaml": "openapi: 3.0.0",
  };
  for (const [name, text] of Object.entries(bad)) stack.writeFile(name, text);

  const { results } = await stack.calls(
    [
      [`${url}/big.json`, ...Object.keys(bad), "../e.json"].map((src) => tool("api_load", { src })),
      [{ match: "grow" }, { offset: 4000 }].map((args) => tool("api_ops", args)),
      apiCall("GET /7"),
    ],
    { spec: true, allowHost: [host] },
  );
  expect(results.map(({ text }) => text)).toEqual(
    [
      /5,001 operations.*Not followed: \d+ references/s,
      ...[/a.json is not a specification.*JSON/, /no openapi/, /a web page/, /no operations/, /outside the open/],
      /\{next\?: Node, loop\?: Loop, web\?: X, file\?: secret.json/,
      /^Operations 4001 to 4400 of 5001/,
      /HTTP 404/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(requests.map(({ url }) => url.pathname)).toEqual(["/big.json", "/7"]);
});

test("credentials go to their own origin alone, and never to the model", async ({ stack }) => {
  const other = await site({ "*": json({}) });
  const echo = ({ url, headers }) => json({ seen: headers.authorization, at: url.search, page: 12 });
  const own = await site({
    "/pets/1": echo,
    "/pets/2": redirect(`${other.url}/moved`),
    "/pets/3": redirect("/pets/1"),
  });
  const file = join(stack.home, "apis.toml");
  await stack.outlast.service.start();
  writeFileSync(
    file,
    `\ufeff["${own.url}/"]\r\nheaders.Authorization = "Bearer \${PETS}"\r\nquery.key = "\${PETS}"\r\nheaders.X-Version = "2"\r\n`,
  );
  writeFileSync(join(stack.home, ".env"), `PETS=${TOKEN}`);
  onTestFinished(() => [file, join(stack.home, ".env")].forEach((path) => void rmSync(path)));
  stack.writeFile("pets.yaml", `\ufeff${stringify(pets(own.url)).replaceAll("\n", "\r\n")}`);

  const { run, results } = await stack.calls(
    [
      tool("api_load", { src: "pets.yaml" }),
      [...[1, 2, 3].map((id) => apiCall("show", { id })), apiCall("remove", { id: 2 })],
      [tool("api_load", { src: "pets.yaml", base_url: other.url }), apiCall("show", { id: 1 })],
      tool("view_file", { path: file }),
    ],
    { spec: true, allowHost: [own.host, other.host], readOutside: true },
  );
  const sent = own.requests.map(({ url, headers }) => `${headers.authorization} ${url.searchParams.get("key")}`);
  expect(sent).toEqual(Array(5).fill(`Bearer ${TOKEN} ${TOKEN}`));
  expect(other.requests.map(({ url }) => url.pathname)).toEqual(["/moved", "/pets/1"]);
  expect(results[1].text).toContain('{"seen":"[credential]","at":"?key=[credential]","page":12}');
  expect(results[4].text).toMatch(/^HTTP 302/);
  expect(results.at(-1).text).toContain("closed to you");
  expect(JSON.stringify([other.requests, await stack.events(run.id)])).not.toContain("5f0c2a9e");

  const load = tool("api_load", { src: "pets.yaml" });
  for (const [web, refusal] of [
    [true, "not a public address"],
    [false, "--no-web"],
  ])
    expect((await stack.calls([load, apiCall("show", { id: 1 })], { spec: true, web })).results[1].text).toContain(
      refusal,
    );
  expect(own.requests).toHaveLength(5);
});

test.for([false, true])("over MCP, a call changes something only with --write: %s", async (write, { stack }) => {
  const { url, host, requests } = await site({ "*": json({ name: "Rex" }) });
  stack.writeFile("pets.json", JSON.stringify(pets(url)));
  const { call } = await overStdio(stack, "--spec", "--allow-host", host, ...(write ? ["--write"] : []));
  await call("api_load", { src: "pets.json" });
  expect((await call("api_call", { operation: "show", params: { id: 1 } })).text).toContain("Rex");
  const { error } = await call("api_call", { operation: "remove", params: { id: 1 } });
  expect([error, requests.length]).toEqual(write ? [undefined, 2] : [expect.stringContaining("only reads"), 1]);
});
