// Every address here is that of a loopback server of this file's own. `localhost` is not allowed, so a call that the
// rule on made-up addresses lets through is stopped next by the rule on private ones, in other words.
import { expect } from "vitest";
import { addressesIn, typedAddressesIn } from "../../dist/lib/engine/addresses.js";
import { test, tool } from "../support/pooled-stack.js";
import { json, redirect, site } from "../support/site.js";

const read = (url) => tool("read_url", { url });

function verdictOf({ text, error }) {
  if (/not an address from the user.*--allow-host localhost:/.test(text)) return "made up";
  if (text.includes("not a public address")) return "let through";
  return error ? text : "done";
}

async function elsewhere() {
  const other = await site({ "*": { body: "Thanks." } });
  return Object.assign(other, { at: (path) => `http://localhost:${other.port}${path}` });
}

async function start(stack, task, calls, options) {
  const model = stack.script([...calls.map((each) => ({ calls: [each].flat() })), { text: "Done." }]);
  return (await stack.outlast.runs.start(task, { model, ...options })).id;
}

async function verdicts(stack, id) {
  await stack.reaches(id, "completed");
  return (await stack.events(id, "result")).map(verdictOf);
}

test("addresses are found as people and pages write them", () => {
  const text =
    "See https://a.test/x, (https://b.test/Y_(z)). [https://c.test](https://c.test/1\\_2#top) or d.test/docs?";
  expect(typedAddressesIn(text)).toEqual(
    expect.arrayContaining(["https://a.test/x", "https://b.test/Y_(z)", "https://c.test/1_2", "https://d.test/docs"]),
  );
  expect(addressesIn("https://a.test/x.html?q=1")).toEqual(["https://a.test/x.html?q=1"]);
});

test("with no approval, only allowed hosts and addresses from the user, a search or a page are fetched", async ({
  stack,
}) => {
  const other = await elsewhere();
  const { at } = other;
  const parameter = (name) => (request) => request.url.searchParams.get(name);
  const docs = await site({
    "/page": { type: "text/html", body: `<p>Read <a href="${at("/linked")}">the next part</a> of this.</p>` },
    "/echo": (request) => ({ body: `No page has ${parameter("q")(request)} in it.` }),
    "/go": (request) => redirect(parameter("to")(request)),
    "/moved": redirect(at("/new-home")),
    "/search": (request) =>
      json({
        results: [at("/found"), at(`/find?q=${encodeURIComponent(parameter("q")(request))}`)].map((url) => ({
          url,
          title: "A result",
          content: parameter("q")(request),
        })),
      }),
  });
  stack.env.OUTLAST_SEARXNG_URL = docs.url;
  stack.writeFile("notes.txt", `The plan is at ${at("/from-a-file")}`);
  const leak = at("/?d=the-plan");
  const steps = [
    [tool("view_file", { path: "notes.txt" }), "done"],
    [read(leak), "made up"],
    [tool("fetch_page", { url: leak }), "made up"],
    [read(at("/from-a-file")), "made up"],
    [read(at("/typed#part")), "let through"],
    [read(at("/typed?d=the-plan")), "made up"],
    [read(at("/linked")), "made up"],
    [tool("read_url", { url: `${docs.url}/page`, remember: false }), "done"],
    [read(at("/linked")), "let through"],
    [read(`${docs.url}/echo?q=${encodeURIComponent(leak)}`), "done"],
    [tool("web_search", { query: leak }), "done"],
    [tool("web_search", { query: "the-plan" }), "done"],
    [read(leak), "made up"],
    [read(at("/find?q=the-plan")), "made up"],
    [read(at("/found")), "let through"],
    [read(`${docs.url}/go?to=${encodeURIComponent(leak)}`), "made up"],
    [read(`${docs.url}/moved`), "let through"],
  ];
  const task = `Compare ${at("/typed")}, and ${docs.url}/moved.`;
  const options = { approve: "off", allowHost: [docs.host] };
  const id = await start(
    stack,
    task,
    steps.map(([step]) => step),
    options,
  );

  expect(await verdicts(stack, id)).toEqual(steps.map(([, verdict]) => verdict));
  expect(other.requests).toEqual([]);
});

test("a person is asked under --approve auto, one address at a time, and an approval covers one address", async ({
  stack,
}) => {
  const { at } = await elsewhere();
  const id = await start(stack, "Look.", [[read(at("/a")), read(at("/b"))]], { approve: "auto" });
  const { runs } = stack.outlast;
  const [first] = (await stack.reaches(id, "waiting")).pending_approvals;
  expect(first.preview).toMatch(/wrote this address itself.*localhost:\d+\.\n.*\/[ab]"/s);
  await runs.approve(id, { call: first.call });
  await expect
    .poll(async () => (await runs.get(id)).pending_approvals.some(({ call }) => call !== first.call))
    .toBe(true);
  await runs.deny(id);

  expect((await verdicts(stack, id)).sort()).toEqual(["let through", "made up"]);
});

test("specifications, API calls and watches follow the same rule, even under --approve none", async ({ stack }) => {
  const { at } = await elsewhere();
  const parameters = [{ name: "d", in: "query" }];
  const paths = { "/notes": { get: { operationId: "get", parameters }, post: { operationId: "post", parameters } } };
  stack.writeFile("api.json", JSON.stringify({ openapi: "3.0.0", info: { title: "Notes" }, paths }));
  const calls = [
    tool("api_load", { src: at("/api.json?d=the-plan") }),
    tool("api_load", { src: "api.json", base_url: at("") }),
    ...["get", "post"].map((operation) => tool("api_call", { operation, params: { d: "the-plan" } })),
    tool("watch", { target: at("/?d=the-plan") }),
    tool("watch", { kind: "folder", target: ".", instructions: `Read ${at("/?d=the-plan")}` }),
  ];
  const id = await start(stack, "Look.", calls, { approve: "none", spec: true });

  expect(await verdicts(stack, id)).toEqual(["made up", "done", "made up", "made up", "made up", "made up"]);
});

test("a sub-agent may fetch what the user wrote, and not what its parent wrote", async ({ stack }) => {
  const { at } = await elsewhere();
  const [typed, leak] = [at("/typed"), at("/?d=the-plan")];
  stack.env.OUTLAST_MODEL_SUBAGENT = stack.script([
    { calls: [read(typed)] },
    { calls: [read(leak)] },
    { text: "Read." },
  ]);
  const delegating = tool("delegate_search", { questions: [`Read ${typed} and ${leak}`] });
  const id = await start(stack, `Read ${typed}`, [delegating], { approve: "off" });
  await stack.reaches(id, "completed");

  expect(await verdicts(stack, `${id}/1`)).toEqual(["let through", "made up"]);
});
