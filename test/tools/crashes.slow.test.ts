import { rmSync } from "node:fs";
import { expect } from "vitest";
import { apiCall, pets } from "../support/apis.js";
import { extension, install, stored } from "../support/extensions.js";
import { json, site } from "../support/site.js";
import { test, tool } from "../support/stack.js";

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const texts = (events) => events.map(({ text }) => text);

test("an API's read needs no approval; a write does, and a crash does not repeat it", async ({ stack }) => {
  const { url, host, requests } = await site({ "/pets/1": json({ name: "Rex" }), "/pets": { hangs: true } });
  stack.writeFile("pets.json", JSON.stringify(pets(url)));
  const options = { spec: true, allowHost: [host], approve: "ask" };
  const calls = [
    tool("api_load", { src: "pets.json" }),
    apiCall("show", { id: 1 }),
    apiCall("add", { body: { a: 1 } }),
  ];
  const model = stack.script([{ calls }, { text: "Done." }]);
  const { id } = await stack.outlast.runs.start("Add one.", { ...options, model });
  const [{ preview }] = (await stack.reaches(id, "waiting")).pending_approvals;
  expect(preview).toBe(`POST ${url}/pets\ncontent-type: application/json\n\n{"a":1}`);
  expect(requests.map(({ method }) => method)).toEqual(["GET"]);

  rmSync(stack.path("pets.json"));
  await stack.outlast.runs.approve(id);
  await expect.poll(() => requests.length).toBe(2);
  await stack.kill("worker");
  expect((await stack.outlast.runs.wait(id)).status).toBe("completed");
  expect((await stack.events(id, "result"))[2].text).toContain("outcome is unknown");

  const next = await stack.calls(calls.slice(1), { ...options, resume: id, readOnly: true });
  expect(next.results.map(({ text }) => text).join()).toMatch(/Rex.*only reads are allowed/s);
  expect(requests.map(({ method }) => method)).toEqual(["GET", "POST", "GET"]);
});

test("an extension's tool that crashes, spins or loses its worker harms nothing, and is not repeated", async ({
  stack,
}) => {
  install(stack, {
    "rough.js": extension(`
      const acts = {
        throws: () => new Promise(() => setTimeout(() => { throw new Error("Boom."); })),
        spins() { for (const end = Date.now() + 60_000; Date.now() < end; ); },
        waits: () => new Promise(() => {}),
        works: () => ({ fine: true }),
      };
      const input = z.object({ act: z.enum(Object.keys(acts)) });
      reg.tool({ name: "rough", description: "Rough.", input, run({ act }, agent) { log(agent, act); return acts[act](); } });`),
  });
  const { runs } = stack.outlast;
  const begun = async (act) => {
    const model = stack.script([{ calls: [tool("rough", { act })] }, { text: "Done." }]);
    const { id } = await runs.start("Go.", { model, approve: "auto" });
    await expect.poll(() => stored(stack, "rough/log").at(-1)).toBe(act);
    return id;
  };
  await runs.stop(await begun("spins"));
  const { results } = await stack.calls(["other", "throws", "works"].map((act) => tool("rough", { act })));
  expect(texts(results)).toEqual(matching(/Bad arguments for rough/, /nothing caught: Boom/, /"fine": true/));

  const id = await begun("waits");
  await stack.kill("worker");
  expect((await runs.wait(id)).status).toBe("completed");
  expect(texts(await stack.events(id, "result"))).toEqual(matching(/outcome is unknown/));
  expect(stored(stack, "rough/log")).toEqual(["spins", "throws", "works", "waits"]);
});
