// Signs a set-up's requests to private registries, outside the sandbox, so that no code in it ever holds a login.

import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { rootCertificates, TLSSocket } from "node:tls";
import { createMitmCA, generateCa } from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-ca.js";
import { secureContextFor } from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-leaf.js";
import { CA_TRUST_VARS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js";
import { EnvHttpProxyAgent } from "undici";
import { messageOf, proxiesOf, type Variables } from "#engine";
import type { RegistryLogin } from "../../lib/system/packages/logins.js";
import { readSmallFile } from "../../lib/system/user-file.js";
import type { Registries } from "./job.js";

const TRUST_VARIABLES = [...CA_TRUST_VARS, "npm_config_cafile", "BUNDLE_SSL_CA_CERT"];
const SYSTEM_CERTIFICATES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/cert.pem",
];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|host)$/;

export interface LoginProxy {
  socket: string;
  /** The names whose requests must be sent to `socket`. */
  hosts: string[];
  /** The certificates that the command must trust, and the variables that make it. */
  bundle: string;
  variables: Variables;
  close(): Promise<void>;
}

/** `prefix` begins the paths of its files, in a private folder. `env` has any outer proxy. */
export async function startLoginProxy(
  prefix: string,
  { logins, certificates }: Registries,
  env: Variables,
): Promise<LoginProxy> {
  const { certPem, keyPem } = generateCa({ cn: "Outlast set-up" });
  const authority = createMitmCA({ caCertPem: certPem, caKeyPem: keyPem });
  rmSync(join(authority.trustBundlePath, ".."), { recursive: true, force: true });
  const users = [...SYSTEM_CERTIFICATES, ...certificates].flatMap(
    (path) => readSmallFile(path)?.match(CERTIFICATE) ?? [],
  );
  const ca = [...new Set([...rootCertificates, ...users])];
  const [socket, bundle] = [`${prefix}.sock`, `${prefix}.crt`];
  writeFileSync(bundle, [certPem, ...ca, ""].join("\n"));

  const upstream = new EnvHttpProxyAgent({ ...proxiesOf(env), connect: { ca }, requestTls: { ca } });
  const tunnels = new WeakMap<Duplex, string>();
  const server = createServer({ requestTimeout: 0 }, (request, response) => {
    forward(request, response, tunnels.get(request.socket) ?? "").catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else response.writeHead(502).end(`The registry could not be reached: ${messageOf(error)}\n`);
    });
  });
  server.on("connect", ({ url: target = "" }: IncomingMessage, client: Duplex) => {
    client.on("error", () => undefined).write("HTTP/1.1 200 Connection Established\r\n\r\n");
    // Node's own fetch asks for a tunnel even to speak plain HTTP.
    client.once("readable", () => {
      const first: Buffer | null = client.read();
      if (!first) return void client.destroy();
      client.unshift(first);
      const isTls = first[0] === 0x16;
      const secureContext = isTls ? secureContextFor(authority, target.replace(/:\d+$/, "")) : undefined;
      const inner = isTls ? new TLSSocket(client, { isServer: true, secureContext }) : client;
      tunnels.set(inner, `${isTls ? "https" : "http"}://${target}`);
      server.emit("connection", inner);
    });
  });

  async function forward(request: IncomingMessage, response: ServerResponse, tunnel: string): Promise<void> {
    const { method = "GET", url: asked = "" } = request;
    // In a tunnel, only the host that was allowed may be named.
    const url = new URL(tunnel ? `${tunnel}/${asked.replace(/^(https?:\/\/[^/]*)?\//, "")}` : asked);
    const headers = endToEnd(request.headers);
    const reads = method === "GET" || method === "HEAD";
    // Git reads with a POST. Nothing else that could publish or delete is signed.
    const login = (reads || url.pathname.endsWith("/git-upload-pack")) && loginFor(logins, url);
    if (login) headers.authorization = login.authorization;
    const path = url.pathname + url.search;
    const reply = await upstream.request({ origin: url.origin, path, method, headers, body: reads ? null : request });
    await pipeline(reply.body, response.writeHead(reply.statusCode, endToEnd(reply.headers)));
  }

  await once(server.listen(socket), "listening");
  return {
    socket,
    hosts: [...new Set(logins.map(({ url }) => new URL(url).hostname))],
    bundle,
    variables: Object.fromEntries(TRUST_VARIABLES.map((name) => [name, bundle])),
    async close() {
      server.close().closeAllConnections();
      rmSync(bundle, { force: true });
      await upstream.destroy();
    },
  };
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name)));
}

/** A registry keeps its files beside its index, so the origin's login with the most of the path in common is taken. */
function loginFor(logins: RegistryLogin[], { origin, pathname }: URL): RegistryLogin | undefined {
  const asked = pathname.split("/");
  const inCommon = ({ url }: RegistryLogin): number => {
    const parts = new URL(url).pathname.replace(/\/$/, "").split("/");
    const differing = parts.findIndex((part, index) => part !== asked[index]);
    return differing < 0 ? parts.length : differing - 0.5;
  };
  return logins.filter(({ url }) => new URL(url).origin === origin).sort((a, b) => inCommon(b) - inCommon(a))[0];
}
