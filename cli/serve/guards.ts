// What a request must pass before any route sees it. Whoever gets in can run commands as the user.
import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { getCookie, setCookie } from "hono/cookie";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import type { Address } from "./address.js";
import { SIGN_IN_STYLE_HASH, signInPage } from "./sign-in-page.js";
import { cookieFor, isSameSecret, type TokenSource } from "./token.js";

export const MAX_BODY_BYTES = 1024 * 1024;
/** The longest that browsers keep one. */
const COOKIE_SECONDS = 400 * 24 * 60 * 60;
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
    const { name, value } = cookieFor(token, origin);
    // The prefix keeps a sibling subdomain from replacing the cookie.
    const prefix = address.isBehindTls ? "host" : undefined;
    const hasCookie = isSameSecret(getCookie(c, name, prefix), value);
    const offered = c.req.method === "GET" && c.req.path === "/" ? c.req.query("token")?.trim() : undefined;
    if (offered !== undefined && (hasCookie || isSameSecret(offered, token))) {
      // Lax, because a link in a notification comes from another site.
      setCookie(c, name, value, { prefix, path: "/", httpOnly: true, sameSite: "Lax", maxAge: COOKIE_SECONDS });
      // A browser carries the link's fragment over.
      return c.redirect("/", 303);
    }

    const [, bearer] = /^Bearer +(\S+)$/i.exec(c.req.header("Authorization") ?? "") ?? [];
    if (isSameSecret(bearer, token)) return next();
    if (!hasCookie) return unauthorized(c, offered !== undefined);
    requireOwnPage(c, sender);
    return next();
  };
}

/** With no referrer, some browsers say `null` for the page's own requests. */
function senderOf(c: Context, own: string): string | undefined {
  const origin = c.req.header("Origin");
  return origin === "null" && c.req.header("Sec-Fetch-Site") === "same-origin" ? own : origin;
}

/** A browser adds the cookie to what other pages ask for too, and to it another port is the same site. */
function requireOwnPage(c: Context, sender: string | undefined): void {
  const isRead = c.req.method === "GET" || c.req.method === "HEAD";
  if (isRead && !isApi(c)) return;
  if (/-site$/.test(c.req.header("Sec-Fetch-Site") ?? "")) throw forbidden("Another site may not use the cookie.");
  if (isRead) return;
  if (sender === undefined || !/^application\/json *(;|$)/i.test(c.req.header("Content-Type") ?? ""))
    throw forbidden('With the cookie, a POST needs an Origin and "Content-Type: application/json". Or send the token.');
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
