import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Handler } from "hono";
import { accepts } from "hono/accepts";
import { getMimeType } from "hono/utils/mime";
import { hashOf } from "../../lib/store/blobs.js";
import { namesInFolder, readBytes } from "../../lib/system/home.js";

/** Serves the built page. It is read once, so that an upgrade cannot mix two builds or outrun this server's API. */
export function pageFiles(folder: string): Handler {
  const files = new Map<string, { bytes: Buffer; tag: string; gzipped?: Buffer }>();
  for (const name of namesInFolder(folder)) {
    const bytes = readBytes(join(folder, name));
    if (bytes) files.set(name, { bytes, tag: `"${hashOf(bytes).slice(0, 24)}"` });
  }

  return (c) => {
    const name = c.req.path.slice(1) || "index.html";
    const file = files.get(name);
    if (!file) return c.notFound();
    const headers = { ETag: `W/${file.tag}`, "Cache-Control": "private, no-cache", Vary: "Accept-Encoding" };
    if (c.req.header("If-None-Match")?.includes(file.tag)) return c.body(null, 304, headers);

    c.header("Content-Type", getMimeType(name) ?? "application/octet-stream");
    if (accepts(c, { header: "Accept-Encoding", supports: ["gzip"], default: "identity" }) !== "gzip")
      return c.body(new Uint8Array(file.bytes), 200, headers);
    file.gzipped ??= gzipSync(file.bytes);
    return c.body(new Uint8Array(file.gzipped), 200, { ...headers, "Content-Encoding": "gzip" });
  };
}
