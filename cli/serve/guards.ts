// What a request must pass before any route sees it. Whoever gets in can run commands as the user.

import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { getCookie, setCookie } from "hono/cookie";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import { isSameSecret } from "../../lib/system/same-secret.js";
import type { Address } from "./address.js";
import { SIGN_IN_STYLE_HASH, signInPage } from "./sign-in-page.js";
import { pageSecrets, type TokenSource } from "./token.js";

export const MAX_BODY_BYTES = 1024 * 1024;
/** The longest that browsers keep one. */
const COOKIE_SECONDS = 400 * 24 * 60 * 60;
const KEY_HEADER = "Outlast-Key";
const SELF = ["'self'"];
const NONE = ["'none'"];

export function guards(address: Address, token: TokenSource): MiddlewareHandler[] {
  return [responseHeaders, noStore, access(address, token), limitBody];
}

function headersWith(styleSrc: string[]): MiddlewareHandler {
  return secureHeaders({
    contentSecurityPolicy: {
      ...{ defaultSrc: SELF, scriptSrc: SELF, styleSrc, imgSrc: SELF, connectSrc: SELF, formAction: SELF },
      ...{ objectSrc: NONE, baseUri: NONE, frameSrc: NONE, frameAncestors: NONE },
    },
    xFrameOptions: "DENY",
    // That is for the proxy to decide: it binds every port and subdomain of the name.
    strictTransportSecurity: false,
  });
}

const [pageHeaders, signInHeaders] = [headersWith(SELF), headersWith([SIGN_IN_STYLE_HASH])];

const responseHeaders: MiddlewareHandler = async (c, next) => {
  await next();
  await (c.res.status === 401 ? signInHeaders : pageHeaders)(c, async () => {});
};

const noStore: MiddlewareHandler = async (c, next) => {
  await next();
  if (!c.res.headers.has("Cache-Control") || isApi(c)) c.header("Cache-Control", "no-store");
};

const limitBody = bodyLimit({
  maxSize: MAX_BODY_BYTES,
  onError() {
    throw new HTTPException(413, { message: `The body is over the limit of ${MAX_BODY_BYTES} bytes.` });
  },
});

function access(address: Address, currentToken: TokenSource): MiddlewareHandler {
  return async (c, next) => {
    const origin = address.originFor(c.req.header("Host"));
    if (!origin)
      throw forbidden("This server does not answer to that Host. Behind a tunnel or a proxy, start it with --url.");
    const sender = senderOf(c, origin);
    // A proxy may have put the listener's own address in `Host`.
    if (sender !== undefined && sender !== origin && sender !== address.public?.origin)
      throw forbidden("Requests from another Origin are refused. Behind a tunnel or a proxy, start it with --url.");

    const token = currentToken();
    const { cookie, key } = pageSecrets(token, origin);
    // The prefix keeps a sibling subdomain from replacing the cookie.
    const prefix = address.isBehindTls ? "host" : undefined;
    const hasCookie = isSameSecret(getCookie(c, cookie.name, prefix), cookie.value);
    const offered = c.req.method === "GET" && c.req.path === "/" ? c.req.query() : {};
    if (isSameSecret(offered.token?.trim(), token)) {
      // Lax, because a link in a notification comes from another site.
      const options = { prefix, path: "/", httpOnly: true, sameSite: "Lax", maxAge: COOKIE_SECONDS } as const;
      setCookie(c, cookie.name, cookie.value, options);
      // A browser carries the link's fragment over, so the key cannot go there.
      return c.redirect(`/?key=${key}`, 303);
    }
    // The page stores any key in its address, and a link must not be able to sign it out.
    const isStale = offered.token !== undefined || (offered.key !== undefined && !isSameSecret(offered.key, key));
    if (hasCookie && isStale) return c.redirect("/", 303);

    const [, bearer] = /^Bearer +(\S+)$/i.exec(c.req.header("Authorization") ?? "") ?? [];
    const isPage = hasCookie && (!isApi(c) || isSameSecret(c.req.header(KEY_HEADER), key));
    return isPage || isSameSecret(bearer, token) ? next() : unauthorized(c, offered.token !== undefined);
  };
}

/** With no referrer, some browsers say `null` for the page's own requests. */
function senderOf(c: Context, own: string): string | undefined {
  const origin = c.req.header("Origin");
  return origin === "null" && c.req.header("Sec-Fetch-Site") === "same-origin" ? own : origin;
}

function unauthorized(c: Context, wasWrong: boolean): Response {
  c.header("WWW-Authenticate", 'Bearer realm="Outlast"');
  if (!isApi(c)) return c.html(signInPage(wasWrong), 401);
  const message = 'The token is missing or wrong. Send "Authorization: Bearer TOKEN". `outlast serve --link` has it.';
  throw new HTTPException(401, { message });
}

function forbidden(message: string): HTTPException {
  return new HTTPException(403, { message });
}

function isApi(c: Context): boolean {
  return c.req.path.startsWith("/api/");
}
