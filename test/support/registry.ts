// A private package registry on the loopback, for the real npm and pip.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { onTestFinished } from "./overlap.js";

function folderWith(parent: string, files: Record<string, string>): string {
  const folder = mkdtempSync(join(parent, "package-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** It lasts as long as the test. With `authorization`, it refuses a request that lacks that header. */
export async function startRegistry(folder: string, { authorization = "", tls = false } = {}) {
  const files = new Map<string, string | Buffer>();
  const requests: Array<{ method: string; path: string; signed: boolean }> = [];
  const serve = ({ method, url: path, headers }, response) => {
    requests.push({ method, path, signed: Boolean(headers.authorization) });
    if (authorization && headers.authorization !== authorization) return response.writeHead(401).end();
    response.writeHead(files.has(path) ? 200 : 404, {
      "content-type": path.endsWith("/") ? "text/html" : "application/octet-stream",
    });
    response.end(files.get(path));
  };
  const [certificate, key] = [join(folder, "registry.crt"), join(folder, "registry.key")];
  if (tls) {
    const kind =
      "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=registry -addext subjectAltName=DNS:localhost";
    execFileSync("openssl", [...kind.split(" "), "-out", certificate, "-keyout", key], { stdio: "ignore" });
  }
  const server = tls
    ? createTlsServer({ cert: readFileSync(certificate), key: readFileSync(key) }, serve)
    : createServer(serve);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  // Through a proxy, npm cannot match a certificate to an address.
  const host = `${tls ? "localhost" : "127.0.0.1"}:${(server.address() as AddressInfo).port}`;
  const url = `${tls ? "https" : "http"}://${host}`;

  return {
    host,
    url,
    certificate,
    requests,
    /** Gives the package's entry for a lock file. */
    publishNpm(name: string, code: string) {
      const manifest = JSON.stringify({ name, version: "1.0.0" });
      const cwd = folderWith(folder, { "package/package.json": manifest, "package/index.js": code });
      const tarball = execFileSync("tar", ["-czf", "-", "package"], { cwd });
      const path = `/${name}/-/${name}-1.0.0.tgz`;
      files.set(path, tarball);
      return {
        version: "1.0.0",
        resolved: url + path,
        integrity: `sha512-${createHash("sha512").update(tarball).digest("base64")}`,
      };
    },
    /** The module's `main` is also a program of the package's name. */
    publishWheel(name: string, code: string) {
      const [info, wheel] = [`${name}-1.0.dist-info`, `${name}-1.0-py3-none-any.whl`];
      const cwd = folderWith(folder, {
        [`${name}.py`]: code,
        [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\n`,
        [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        [`${info}/entry_points.txt`]: `[console_scripts]\n${name} = ${name}:main\n`,
        [`${info}/RECORD`]: "",
      });
      execFileSync("python3", ["-m", "zipfile", "-c", wheel, `${name}.py`, info], { cwd });
      files.set(`/files/${wheel}`, readFileSync(join(cwd, wheel)));
      files.set(`/simple/${name}/`, `<a href="/files/${wheel}">${wheel}</a>`);
    },
  };
}
