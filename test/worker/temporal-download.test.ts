import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createProxy } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { scratch } from "../support/stack.js";

/** Nothing listens here, and NO_PROXY does not cover it, so only the test's proxy leads to the test's server. */
const ORIGIN = "https://127.0.0.2:8443";
const MODULE = new URL("../../dist/worker/temporal-program.js", import.meta.url);
const SDK = new URL("../../node_modules/@temporalio/worker/package.json", import.meta.url);

test("Temporal is downloaded as its SDK does it, through HTTPS_PROXY", async ({ onTestFinished }) => {
  const cwd = scratch("download");
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const read = (name) => readFileSync(join(cwd, name));
  mkdirSync(join(cwd, "cli"));
  writeFileSync(join(cwd, "cli/temporal"), "#!/bin/sh\necho temporal version 1\n");
  await execa({ cwd })`tar -czf cli.tar.gz cli`;
  const subject = ["-subj", "/CN=downloads", "-addext", "subjectAltName=IP:127.0.0.2"];
  await execa({ cwd })`openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert ${subject}`;

  let named = { archiveUrl: `${ORIGIN}/moved.tar.gz`, fileToExtract: "cli/temporal" };
  let archive = read("cli.tar.gz");
  const asked = [];
  const server = createServer({ key: read("key"), cert: read("cert") }, ({ url }, response) => {
    asked.push(new URL(url, ORIGIN));
    if (url.startsWith("/cli/default?")) response.end(JSON.stringify(named));
    else if (url === "/moved.tar.gz") response.writeHead(302, { location: "/cli.tar.gz" }).end();
    else if (url === "/cli.tar.gz") response.end(archive);
    else response.writeHead(404).end();
  });
  const proxy = createProxy().on("connect", (_, client) => {
    const behind = connect(server.address().port, "127.0.0.1").on("error", () => client.destroy());
    client.on("error", () => behind.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(behind).pipe(client);
  });
  for (const each of [server, proxy]) {
    await once(each.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void each.close());
  }
  const env = {
    PATH: process.env.PATH,
    HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}`,
    NODE_EXTRA_CA_CERTS: join(cwd, "cert"),
  };
  const script = `import("${MODULE}").then((it) => it.downloadTemporal(process.argv[1], undefined, "${ORIGIN}"))`;
  const download = (to) => execa(process.execPath, ["-e", script, to], { cwd, env, extendEnv: false });

  await download("whole");
  expect((await execa(join(cwd, "whole/bin/temporal"))).stdout).toBe("temporal version 1");
  expect(readdirSync(join(cwd, "whole"))).toEqual(["bin"]);
  expect(Object.fromEntries(asked[0].searchParams)).toEqual({
    arch: { x64: "amd64", arm64: "arm64" }[process.arch],
    platform: process.platform,
    format: "tar.gz",
    "sdk-name": "sdk-typescript",
    "sdk-version": JSON.parse(readFileSync(SDK, "utf8")).version,
  });

  archive = archive.subarray(0, 60);
  await expect(download("cut")).rejects.toThrow("tar -xzOf");
  named = { ...named, archiveUrl: `${ORIGIN}/gone.tar.gz` };
  await expect(download("gone")).rejects.toThrow("answered 404");
  named = { ...named, archiveUrl: "http://127.0.0.2:8443/cli.tar.gz" };
  await expect(download("plain")).rejects.toThrow("https address");
});
