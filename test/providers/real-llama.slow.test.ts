import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { locateHome } from "../../dist/lib/system/home.js";
import { stopModelServers } from "../../dist/lib/system/model-server.js";
import { downloadLlama } from "../../dist/worker/llama/program.js";
import { ask, listening } from "../support/direct-model.js";
import { startHub } from "../support/hub.js";
import { scratch } from "../support/stack.js";

const { OUTLAST_TEST_LLAMA: INSTALLED, CI, PATH } = process.env;

test.skipIf(!INSTALLED && !CI)(
  "original weights are converted, and llama.cpp holds the model to a valid call (needs scripts/install-llama.sh)",
  async ({ onTestFinished }) => {
    const folder = scratch("llama");
    const home = locateHome({ OUTLAST_HOME: folder });
    onTestFinished(() => stopModelServers(home).then(() => rmSync(folder, { recursive: true })));
    const weights = join(INSTALLED, "model");
    const files = readdirSync(weights).map((name) => [name, { bytes: readFileSync(join(weights, name)) }]);
    const hub = await startHub({ "tiny/model": Object.fromEntries(files) });
    const env = { PATH: `${INSTALLED}/bin:${PATH}`, HF_ENDPOINT: hub.url, OUTLAST_LLAMA_CONTEXT: "4096" };
    const put = (text, max_output_tokens, tools) =>
      ask({ env: {} }, "llama/tiny/model:Q8_0", {
        home,
        env,
        tools,
        messages: [{ role: "user", text }],
        settings: { temperature: 0, max_output_tokens },
      });

    expect(await put("What is the capital of Australia?", 16)).toMatchObject({
      draft: expect.stringMatching(/^The capital of Australia is Canberra/),
    });

    const parameters = { type: "object", properties: { colour: { enum: ["red", "green"] } }, required: ["colour"] };
    const reply = await put("Paint the door green.", 200, [{ name: "paint", description: "Paint it.", parameters }]);
    expect(reply).toMatchObject({ stop: "end" });
    const calls = reply.parts.filter(({ type }) => type === "call");
    expect(calls.filter(({ name, args }) => name !== "paint" || !/^(red|green)$/.test(args.colour))).toEqual([]);
    expect(reply.draft).toMatch(/^[^{]/);
  },
);

test("llama.cpp's own build is unpacked, and refused if it is damaged or cannot run here", async ({
  onTestFinished,
}) => {
  const cwd = scratch("download");
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const archiveOf = async (body) => {
    const script = 'mkdir -p top; printf "#!/bin/sh\\n$0\\n" > top/llama-server; chmod +x top/*; tar -cz top';
    return (await execa("sh", ["-c", script, body], { cwd, encoding: "buffer", stripFinalNewline: false })).stdout;
  };
  let archive = await archiveOf("echo version 1");
  let digestOf = (bytes) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
  const url = await listening((request, response) => {
    if (request.url === "/archive") return response.end(archive);
    const name = `llama-${request.url.slice(1)}-bin-${process.platform === "darwin" ? "macos" : "ubuntu"}-${process.arch}.tar.gz`;
    const assets = [{ name, browser_download_url: `${url}/archive`, digest: digestOf(archive) }];
    response.end(JSON.stringify({ assets }));
  });

  await downloadLlama(join(cwd, "whole"), undefined, url);
  expect(readdirSync(join(cwd, "whole"), { recursive: true })).toEqual(["bin", "bin/llama-server"]);
  archive = await archiveOf("echo no libgomp >&2; exit 127");
  await expect(downloadLlama(join(cwd, "broken"), undefined, url)).rejects.toThrow("no libgomp");
  digestOf = () => `sha256:${"0".repeat(64)}`;
  await expect(downloadLlama(join(cwd, "damaged"), undefined, url)).rejects.toThrow("does not match");
  digestOf = () => null;
  await expect(downloadLlama(join(cwd, "unlisted"), undefined, url)).rejects.toThrow("with a checksum");
  expect(readdirSync(join(cwd, "damaged"), { recursive: true })).toEqual(["bin"]);
});
