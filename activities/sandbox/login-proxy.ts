// Signs a set-up's requests to private registries, outside the sandbox, so that no code in it ever holds a login.
// It ends the TLS connection, with a certificate made for that one command. From a signed reply it removes cookies and,
// if the reply is text, the login.

import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { rootCertificates, TLSSocket } from "node:tls";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { createMitmCA, generateCa } from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-ca.js";
import { secureContextFor } from "@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-leaf.js";
import { CA_TRUST_VARS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js";
import { EnvHttpProxyAgent } from "undici";
import { messageOf, proxiesOf, type Variables } from "#engine";
import { type RegistryLogin, secretsOf, WITHHELD } from "../../lib/system/packages/logins.js";
import { readSmallFile } from "../../lib/system/user-file.js";
import type { Registries } from "./job.js";
import { downloadsIn, LoginScope } from "./login-scope.js";

const TRUST_VARIABLES = [...CA_TRUST_VARS, "npm_config_cafile", "BUNDLE_SSL_CA_CERT"];
const SYSTEM_CERTIFICATES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/cert.pem",
];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|host)$/;
const TEXT_TYPE = /^(text\/|$)|json|xml|yaml|html/i;
const MAX_TEXT_BYTES = 500_000_000;
/** A shorter password, such as "admin", is a word that an index may hold by chance. */
const MIN_SECRET_LENGTH = 12;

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
  { logins, locked, certificates }: Registries,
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
  const scope = new LoginScope(logins, locked);
  const secrets = secretsOf(logins).filter(({ length }) => length >= MIN_SECRET_LENGTH);
  const cargoConfigs = new Map<RegistryLogin, Promise<void>>();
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
    const maySign = reads || url.pathname.endsWith("/git-upload-pack");
    if (maySign && !scope.loginFor(url)) await readCargoConfigs(url.origin);
    const login = maySign ? scope.loginFor(url) : undefined;
    const isWithheld = maySign && !login && scope.nearest(url) !== undefined;
    // The tool sends what stands in for the login, which would turn a public download into a refusal.
    if (isWithheld) delete headers.authorization;
    const reply = await upstream.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      headers: login ? signed(headers, login, url) : headers,
      body: reads ? null : request,
    });
    const { statusCode } = reply;
    const answer = endToEnd(reply.headers);
    if (!login) {
      // Package managers print the reason, and seldom the body.
      if (isWithheld && [401, 403, 404].includes(statusCode))
        response.statusMessage = "Sent without your login, which is not for this address";
      return pipeline(reply.body, response.writeHead(statusCode, answer));
    }

    // A session is as good as the login.
    for (const name of ["set-cookie", "authorization"]) delete answer[name];
    let body: Buffer | undefined;
    if (method === "GET" && TEXT_TYPE.test(answer["content-type"] ?? "")) {
      const raw = Buffer.from(await reply.body.arrayBuffer());
      const isPacked = answer["content-encoding"] === "gzip" && raw.length > 0;
      const text = (isPacked ? await promisify(gunzip)(raw, { maxOutputLength: MAX_TEXT_BYTES }) : raw).toString(
        "latin1",
      );
      const shown = secrets.reduce((rest, secret) => rest.replaceAll(secret, WITHHELD), text);
      body = shown === text ? raw : Buffer.from(shown, "latin1");
      if (body !== raw) for (const name of ["content-length", "content-encoding"]) delete answer[name];
      // The next set-up's proxy must see this page too.
      if (statusCode === 200 && scope.addDownloads(login, url, downloadsIn(text))) answer["cache-control"] = "no-store";
    }
    if (answer.location && scope.addDownloads(login, url, [answer.location])) answer["cache-control"] = "no-store";
    response.writeHead(statusCode, answer);
    if (body) response.end(body);
    else await pipeline(reply.body, response);
  }

  /** Cargo keeps its copy of the file that says where crates are, so a set-up may never ask for it. */
  async function readCargoConfigs(origin: string): Promise<void> {
    const read = async (login: RegistryLogin): Promise<void> => {
      const path = `${new URL(login.url).pathname.replace(/\/$/, "")}/config.json`;
      const headers = { authorization: login.authorization };
      scope.addCrates(login, await (await upstream.request({ origin, path, method: "GET", headers })).body.text());
    };
    for (const login of logins.filter(({ url, variable }) => variable && new URL(url).origin === origin)) {
      // After a failure, the next request tries again.
      if (!cargoConfigs.has(login))
        cargoConfigs.set(
          login,
          read(login).catch(() => void cargoConfigs.delete(login)),
        );
      await cargoConfigs.get(login);
    }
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

/** Asks for a reply that the proxy can read whole, to find the downloads that it names and any login in it. */
function signed(headers: IncomingHttpHeaders, { authorization, url }: RegistryLogin, asked: URL): IncomingHttpHeaders {
  const encoding = /\bgzip\b/.test(String(headers["accept-encoding"])) ? "gzip" : "identity";
  const sent: IncomingHttpHeaders = { ...headers, authorization, "accept-encoding": encoding };
  // uv reads a wheel's metadata by ranges.
  if (!asked.pathname.endsWith(".whl")) delete sent.range;
  if (new URL(url).pathname !== "/") for (const name of ["if-none-match", "if-modified-since"]) delete sent[name];
  return sent;
}
