import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { overStdio } from "../support/mcp.js";
import { test, tool } from "../support/pooled-stack.js";

const KEY = "sk-image-test-key";
const draw = (prompt, more = {}) => tool("generate_image", { prompt, ...more });

test("generate_image needs a key and an approval, saves its pictures and counts their cost", async ({ stack }) => {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push({ url: request.url, key: request.headers.authorization, ...body });
    if (body.prompt === "slow") return void (await stack.outlast.runs.stop("last"));
    const data = Array.from({ length: body.n }, (_, index) => ({ b64_json: btoa(`picture ${index}`) }));
    const isRefused = body.prompt === "refused";
    const reply = isRefused
      ? { error: { message: "Rejected by the safety system" } }
      : { data, usage: { input_tokens: 10, output_tokens: 1000 } };
    response.writeHead(isRefused ? 400 : 200, { "content-type": "application/json" }).end(JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());

  expect((await stack.calls([draw("A fox")])).results[0].text).toContain("There is no tool named generate_image");
  Object.assign(stack.env, { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1` });
  expect((await stack.calls([draw("A fox")], { approve: "off" })).results[0].text).toContain("Refused");

  const calls = [
    draw("../A red fox", { n: 2 }),
    draw("refused"),
    draw("x", { n: 5 }),
    draw("x", { model: "gpt-image-99" }),
  ];
  const { run, results } = await stack.calls(calls, { maxCost: 1 });
  expect(results.map(({ text }) => text)).toEqual([
    expect.stringMatching(/^Saved generated-images\/a-red-fox-\w{8}\.png, generated-images\//),
    expect.stringContaining("Rejected by the safety system"),
    expect.stringContaining("Bad arguments"),
    expect.stringContaining("no price is known"),
  ]);
  expect(results[0].details.paths.map((path) => stack.readFile(path))).toEqual(["picture 0", "picture 1"]);
  expect(requests).toMatchObject([
    { url: "/v1/images/generations", key: `Bearer ${KEY}`, model: "gpt-image-2", size: "1024x1024", n: 2 },
    { prompt: "refused" },
  ]);
  expect(run.usage.cost_usd).toBeCloseTo(0.03005, 5);
  // This model's output costs $32 for a million tokens of image, and $10 for as many of text.
  const twoRates = await stack.calls([draw("A hare", { model: "gpt-image-1.5" })]);
  expect(twoRates.run.usage.cost_usd).toBeCloseTo(0.03205, 5);
  const { run: stopped } = await stack.calls([draw("slow", { n: 2 })]);
  expect(stopped).toMatchObject({ status: "stopped", lost_usage: { cost_usd: expect.closeTo(0.24, 3) } });

  const { call } = await overStdio(stack, "--tools", "images,notebooks", "--write");
  const { text } = await call("generate_image", { prompt: "An owl" });
  const [path] = /generated-images\/an-owl-\w+\.png/.exec(text);
  expect(stack.readFile(path)).toBe("picture 0");
  await call("add_cell", { path: "owl.ipynb", source: `![](${path})`, cell_type: "markdown" });
  expect((await call("view_cell", { path: "owl.ipynb", cell_id: "0" })).text).toBe(`![](${path})`);
});
