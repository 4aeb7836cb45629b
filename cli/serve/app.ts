// The routes, made from the table of operations.
import { type Context, Hono } from "hono";
import { compress } from "hono/compress";
import { HTTPException } from "hono/http-exception";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { ForbiddenError, messageOf, NotFoundError, OutlastError, oneLine, ToolError, UsageError } from "#engine";
import { packagePath } from "../../lib/system/installation.js";
import { type Operation, type OperationContext, perform, type Scope } from "../operations/index.js";
import type { Address } from "./address.js";
import { guards } from "./guards.js";
import { openApiDocument, routeOf } from "./openapi.js";
import { pageFiles } from "./page-files.js";
import { SERVED_OPERATIONS } from "./served.js";
import { RESUME_FIELD, RESUME_HEADER, STREAM_OPERATIONS } from "./stream-routes.js";
import type { Streams } from "./streams.js";
import type { TokenSource } from "./token.js";

export function createApp(scope: Scope, address: Address, token: TokenSource, streams: Streams): Hono {
  const app = new Hono();
  const contextOf = (c: Context): OperationContext => ({ scope, signal: c.req.raw.signal, report() {} });
  app.use(...guards(address, token));

  for (const operation of STREAM_OPERATIONS)
    app.get(patternOf(operation), async (c) => {
      const last = RESUME_FIELD in operation.input.shape && c.req.header(RESUME_HEADER);
      const args = { ...(await argumentsOf(c)), ...(last && { [RESUME_FIELD]: last }) };
      return streams.respond(c, await perform(operation, args, contextOf(c)));
    });

  app.use("/api/*", compress({ encoding: "gzip" }));
  app.get("/api/openapi.json", (c) => c.json(openApiDocument(SERVED_OPERATIONS, STREAM_OPERATIONS)));
  for (const operation of SERVED_OPERATIONS)
    app.on(routeOf(operation).method, patternOf(operation), async (c) =>
      c.json((await perform(operation, await argumentsOf(c), contextOf(c))) ?? {}),
    );
  const page = pageFiles(packagePath("dist/web"));
  app.get("/", page);
  app.get("/:file", page);
  refuseOtherMethods(app);

  app.notFound((c) =>
    failure(c, 404, `There is nothing at ${oneLine(c.req.path, 200)}. /api/openapi.json lists the routes.`),
  );
  app.onError((error, c) => {
    const status = statusOf(error);
    // The path has no query, so no token.
    if (status === 500 && !c.req.raw.signal.aborted)
      scope.session.notice(`${c.req.method} ${oneLine(c.req.path, 200)} failed: ${error.stack ?? error}`);
    return failure(c, status, messageOf(error));
  });
  return app;
}

function patternOf(operation: Operation): string {
  return routeOf(operation).path.replace(/\{(\w+)\}/g, ":$1");
}

function refuseOtherMethods(app: Hono): void {
  const routes = app.routes.filter(({ method }) => method !== "ALL");
  for (const path of new Set(routes.map((route) => route.path))) {
    const allowed = routes.flatMap((route) => (route.path === path ? route.method : []));
    app.all(path, (c) => {
      c.header("Allow", allowed.join(", "));
      return failure(c, 405, `This route takes ${allowed.join(" or ")}, not ${c.req.method}.`);
    });
  }
}

/** The query or the body, and then the path's parameters. A repeated query parameter is a list. */
async function argumentsOf(c: Context): Promise<object> {
  const query = Object.entries(c.req.queries()).map(([name, values]) => [name, values.join(",")]);
  if (c.req.method !== "POST") return { ...Object.fromEntries(query), ...c.req.param() };
  if (query.length > 0) throw new UsageError("A POST takes its arguments as a JSON body, and none in the query.");
  return { ...parseBody(await c.req.arrayBuffer()), ...c.req.param() };
}

function parseBody(bytes: ArrayBuffer): object {
  let body: unknown;
  try {
    body = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes).trim() || "{}");
  } catch (error) {
    throw new UsageError(`The body is not JSON: ${oneLine(messageOf(error), 200)}`);
  }
  if (typeof body === "object" && body !== null && !Array.isArray(body)) return body;
  throw new UsageError("The body must be a JSON object.");
}

function statusOf(error: Error): ContentfulStatusCode {
  if (error instanceof HTTPException) return error.status;
  if (error instanceof NotFoundError) return 404;
  if (error instanceof ForbiddenError) return 403;
  if (error instanceof UsageError) return 400;
  return error instanceof OutlastError || error instanceof ToolError ? 409 : 500;
}

/** As the CLI's `--json` reports one. */
function failure(c: Context, status: ContentfulStatusCode, message: string): Response {
  const kind = [400, 405, 413].includes(status) ? "usage" : "failure";
  return c.json({ error: { kind, message } }, status);
}
