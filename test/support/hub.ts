// A loopback stand-in for Hugging Face.
import { createHash } from "node:crypto";
import { listening } from "./direct-model.js";

function entryOf(path, { bytes, size = bytes.length }) {
  const oid = createHash("sha1").update(`blob ${size}\0`).update(bytes).digest("hex");
  const isLarge = /\.(gguf|safetensors)$/.test(path);
  return {
    type: "file",
    path,
    size,
    oid,
    ...(isLarge && { lfs: { oid: createHash("sha256").update(bytes).digest("hex") } }),
  };
}

/**
 * `repositories` maps OWNER/REPO to its files. A file is its content, or `{ bytes, size, send }`, where `size` is the
 * listed one and `send(response, rest)` answers in place of the hub. `requests` gains `{ url, headers }`.
 */
export async function startHub(repositories) {
  const requests = [];
  const url = await listening(({ url, headers }, response) => {
    requests.push({ url, headers });
    const [, repository, path] = /^(?:\/api\/models)?\/([^/]+\/[^/]+)\/(?:tree\/main\?.*|resolve\/main\/(.+))$/.exec(
      url,
    );
    const files = Object.entries(repositories[repository] ?? {}).map(([name, file]) => [
      name,
      file.bytes ? file : { bytes: Buffer.from(file) },
    ]);
    if (files.length === 0) return void response.writeHead(401).end();
    if (!path) return void response.end(JSON.stringify(files.map(([name, file]) => entryOf(name, file))));
    const { bytes, send = (to, rest) => to.end(rest) } = new Map(files).get(decodeURIComponent(path));
    const from = Number(/\d+/.exec(headers.range ?? "0"));
    send(response.writeHead(from > 0 ? 206 : 200, { "content-length": bytes.length - from }), bytes.subarray(from));
  });
  return { url, requests, downloads: () => requests.flatMap(({ url }) => /resolve\/main\/(.+)/.exec(url)?.[1] ?? []) };
}
