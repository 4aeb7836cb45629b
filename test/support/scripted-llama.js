#!/usr/bin/env node
// Takes llama-server's place, with the scripted model whose address the weights' file holds.
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { parseArgs } from "node:util";

const options = { model: { type: "string" }, port: { type: "string" }, host: { type: "string" } };
const { model, port, host } = parseArgs({ options, strict: false }).values;
const address = readFileSync(model, "utf8").trim();
if (!URL.canParse(address)) {
  console.error("llama_model_load: error loading model: unknown model architecture");
  process.exit(1);
}

createServer((incoming, response) => {
  if (incoming.url === "/health") return void response.end(`${process.pid}`);
  if (incoming.headers.authorization !== `Bearer ${process.env.LLAMA_API_KEY}`)
    return void response.writeHead(401).end();
  const headers = { authorization: "Bearer none", "x-server": process.pid };
  const outgoing = request(address + incoming.url, { method: incoming.method, headers }, (reply) =>
    reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
  );
  incoming.pipe(outgoing.on("error", () => response.destroy()));
}).listen(Number(port), host);
