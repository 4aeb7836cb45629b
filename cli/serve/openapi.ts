import { maxHeaderSize } from "node:http";
import { z } from "zod";
import { thisBuild } from "../../lib/system/service-record.js";
import type { Operation } from "../operations/index.js";
import { MAX_BODY_BYTES } from "./guards.js";
import { RESUME_FIELD, RESUME_HEADER } from "./stream-routes.js";

type Schema = z.core.JSONSchema.BaseSchema;
type Json = Record<string, unknown>;

const FAILURES = {
  400: "The request is wrong.",
  401: "The token is missing or wrong.",
  403: "The Host or Origin is refused, or a folder is outside the served roots.",
  404: "There is no such thing.",
  409: "It cannot be done now, as when a question already has its answer.",
  413: `The body is over ${MAX_BODY_BYTES} bytes.`,
};
const failure = z.object({ error: z.object({ kind: z.enum(["usage", "failure"]), message: z.string() }) });

export function routeOf({ route }: Operation): { method: string; path: string } {
  const [method = "", path = ""] = route.split(" ");
  return { method, path: `/api${path}` };
}

export function openApiDocument(operations: readonly Operation[], streams: readonly Operation[]): Json {
  const schemas: Record<string, unknown> = {};
  schemas.Failure = jsonSchema(failure, "output", "Failure", schemas);
  const own = {
    operationId: "get_openapi",
    description: "This document.",
    responses: responses("application/json", { type: "object" }),
  };
  const paths: Record<string, Json> = { "/api/openapi.json": { get: own } };
  for (const operation of [...operations, ...streams]) {
    const { method, path } = routeOf(operation);
    paths[path] = { ...paths[path], [method.toLowerCase()]: describe(operation, streams.includes(operation), schemas) };
  }
  const failures = Object.entries(FAILURES).map(([status, description]) => [
    status,
    { description, content: { "application/json": { schema: { $ref: "#/components/schemas/Failure" } } } },
  ]);
  return {
    openapi: "3.1.0",
    info: { title: "Outlast", version: thisBuild().version, description: "Write a slash in a run's id as %2F." },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      responses: Object.fromEntries(failures),
      schemas,
    },
  };
}

function describe(operation: Operation, isStream: boolean, shared: Json): Json {
  const { name, description, input, output } = operation;
  const { method, path } = routeOf(operation);
  const { properties = {}, required = [], ...object } = jsonSchema(input, "input", `${name}.input`, shared);
  const isInPath = (field: string): boolean => path.includes(`{${field}}`);
  const fields = Object.entries(properties);
  const parameters: Json[] = fields.flatMap(([field, schema]) => {
    if (isInPath(field)) return { name: field, in: "path", required: true, schema };
    return method === "GET" ? { name: field, in: "query", required: required.includes(field), schema } : [];
  });
  if (isStream && RESUME_FIELD in properties)
    parameters.push({ name: RESUME_HEADER, in: "header", schema: { type: "integer", minimum: 0 } });

  const body = {
    ...object,
    properties: Object.fromEntries(fields.filter(([field]) => !isInPath(field))),
    required: required.filter((field) => !isInPath(field)),
  };
  const requestBody = { required: body.required.length > 0, content: { "application/json": { schema: body } } };
  const result = jsonSchema(output, "output", `${name}.output`, shared);
  return {
    operationId: name,
    description,
    parameters,
    ...(method === "POST" && { requestBody }),
    responses: isStream
      ? responses("text/event-stream", { type: "string" }, { "x-data": result })
      : responses("application/json", result),
  };
}

function responses(type: string, schema: Schema, more: Json = {}): Json {
  const failures = Object.keys(FAILURES).map((status) => [status, { $ref: `#/components/responses/${status}` }]);
  return {
    200: { description: "Done.", content: { [type]: { schema, ...more } } },
    ...Object.fromEntries(failures),
    // Node itself answers this, with no body.
    431: { description: `The address and headers are over ${maxHeaderSize} bytes.` },
  };
}

/** A schema's references start from its own top, so one that has any is also put among the `shared` ones. */
function jsonSchema(type: z.ZodType, io: "input" | "output", name: string, shared: Json): Schema {
  const { $schema: _, ...schema } = z.toJSONSchema(type, {
    io,
    unrepresentable: "any",
    override({ jsonSchema: part }) {
      // A result may have more fields than a caller can rely on.
      if (io === "output" && part.additionalProperties === false) delete part.additionalProperties;
      // Not every tool that reads OpenAPI takes a tuple.
      if (io === "output" && part.prefixItems && !part.items) {
        part.items = { anyOf: part.prefixItems as Schema[] };
        delete part.prefixItems;
      }
    },
  });
  const text = JSON.stringify(schema);
  if (!text.includes('"$ref":"#')) return schema;
  const moved = JSON.parse(text.replaceAll('"$ref":"#', `"$ref":"#/components/schemas/${name}`)) as Schema;
  shared[name] = moved;
  return moved;
}
