// From an operation and a model's arguments to a request. No credential is in it yet, so it can be shown and journaled.
import { type Fields, isAllowedHost, oneLine, ToolError, type TurnSpec } from "#engine";
import { webAddress } from "../web/download.js";
import type { Operation, Parameter } from "./catalog.js";
import { fieldsOf, isRecord } from "./document.js";

const READS = ["GET", "HEAD", "OPTIONS"];
/** Servers that honour one of these would take a GET for a write. */
const METHOD_OVERRIDE = /^_method$|http-?method|method-?override/i;
/** These route or frame the request, so only the HTTP client may set them. */
const OWN_HEADERS = /^(host|content-length|transfer-encoding|connection|upgrade|expect)$/i;
const BOUNDARY = "outlast-7d41c09be2f3a856";

type Pairs = Array<[string, string]>;

export interface ApiRequest {
  method: string;
  url: URL;
  headers: Pairs;
  body?: string;
}

/** Parameters by the keys that a call gives them under. Where two share a name, the later is `place.name`. */
export function parametersByKey({ parameters }: Operation): Map<string, Parameter> {
  const keys = new Map<string, Parameter>();
  for (const one of parameters.filter(({ name, in: place }) => place !== "header" || !OWN_HEADERS.test(name)))
    keys.set(keys.has(one.name) ? `${one.in}.${one.name}` : one.name, one);
  return keys;
}

export function isRead({ method, url, headers }: ApiRequest): boolean {
  const names = [...url.searchParams.keys(), ...headers.map(([name]) => name)];
  return READS.includes(method) && !names.some((name) => METHOD_OVERRIDE.test(name));
}

export function requireReachable(url: URL, { web, hosts }: TurnSpec): void {
  if (!web && !isAllowedHost(url, hosts))
    throw new ToolError(`Refused: this run has --no-web. The user can allow this host with --allow-host ${url.host}.`);
}

export function serverUrlOf({ base }: Operation): URL {
  if (!base.includes("{") && URL.canParse(base)) return webAddress(base);
  throw new ToolError(`The server is given only as "${oneLine(base, 200)}". Call api_load again with base_url.`);
}

/** `supplied` names what the user's credentials will add, in lower case. */
export function buildRequest(operation: Operation, params: Fields, supplied: readonly string[] = []): ApiRequest {
  const { method, path: template } = operation;
  const given = checkArguments(operation, params, supplied);
  const pairsIn = (place: Parameter["in"]): Pairs =>
    given.flatMap(([parameter, value]) => (parameter.in === place ? pairsOf(parameter, value) : []));

  const [path = "", fixedQuery] = template
    .replace(/\{([^{}]+)\}/g, (_, name: string) => {
      const found = given.find(([parameter]) => parameter.in === "path" && parameter.name === name);
      return found ? segmentOf(...found) : "";
    })
    .split("?");
  if (/(^|\/)\.\.?(\/|$)/.test(path))
    throw new ToolError("A path parameter cannot be . or .., which name another path.");
  // Set as parts of the server's address, so that no path can name another host.
  const url = serverUrlOf(operation);
  url.pathname = `${url.pathname.replace(/\/$/, "")}/${path.replace(/^\/+/, "")}`;
  url.search = [url.search.slice(1), fixedQuery, encodePairs(pairsIn("query"))].filter(Boolean).join("&");

  const headers = pairsIn("header");
  const cookies = encodePairs(pairsIn("cookie"), "; ");
  if (cookies) headers.push(["cookie", cookies]);
  const [type, body] = bodyOf(operation, given.find(([{ in: place }]) => place === "body")?.[1], pairsIn("form"));
  if (type && !headers.some(([name]) => /^content-type$/i.test(name))) headers.push(["content-type", type]);
  const bad = headers.find(([name, value]) => !/^[\w.-]+$/.test(name) || /[^\t\x20-\x7e]/.test(value));
  if (bad) throw new ToolError(`The header ${oneLine(bad[0], 100)} can hold only one line of ASCII.`);
  if (body !== undefined && /GET|HEAD/.test(method)) throw new ToolError(`A ${method} cannot be sent with a body.`);
  return { method, url, headers, body };
}

function checkArguments(
  operation: Operation,
  params: Fields,
  supplied: readonly string[],
): Array<[Parameter, unknown]> {
  const declared = parametersByKey(operation);
  const unknown = Object.keys(params).filter((key) => !declared.has(key));
  if (unknown.length > 0)
    throw new ToolError(
      `${operation.id} has no parameter ${unknown.join(", ")}. It takes: ${[...declared.keys()].join(", ") || "none"}.`,
    );
  const own = new Map(Object.entries(params));
  const missing: string[] = [];
  const given: Array<[Parameter, unknown]> = [];
  for (const [key, parameter] of declared) {
    const { name, required, fallback, in: place } = parameter;
    const value = own.get(key) ?? (required ? fallback : undefined);
    if (value !== undefined) given.push([parameter, value]);
    else if (required && (place === "path" || !supplied.includes(name.toLowerCase()))) missing.push(key);
  }
  if (missing.length > 0) throw new ToolError(`${operation.id} needs ${missing.join(", ")}.`);
  return given;
}

function scalar(value: unknown): string {
  return typeof value === "string" ? value.toWellFormed() : JSON.stringify(value);
}

function pairsOf({ name, separator, deep }: Pick<Parameter, "name" | "separator" | "deep">, value: unknown): Pairs {
  if (deep && isRecord(value))
    return Object.entries(value).flatMap(([key, inner]) => pairsOf({ name: `${name}[${key}]`, deep }, inner));
  const items = [value].flat().map(scalar);
  return separator === undefined ? items.map((item) => [name, item]) : [[name, items.join(separator)]];
}

function segmentOf({ name, spansSegments }: Parameter, value: unknown): string {
  const text = [value].flat().map(scalar).map(encodeURIComponent).join(",");
  // An empty one would make a call about one item a call about all of them.
  if (!text) throw new ToolError(`The path parameter ${name} cannot be empty.`);
  return spansSegments ? text.replaceAll("%2F", "/").replaceAll("%3A", ":") : text;
}

function encodePairs(pairs: Pairs, between = "&"): string {
  return pairs.map((pair) => pair.map((text) => encodeURIComponent(text.toWellFormed())).join("=")).join(between);
}

function bodyOf({ mediaType }: Operation, value: unknown, form: Pairs): [type?: string, body?: string] {
  if (value === undefined && form.length === 0) return [];
  const type = mediaType ?? "application/json";
  if (form.length === 0 && !(isRecord(value) && /urlencoded|form-data/.test(type))) {
    // Models often write a JSON body out as a string.
    const isWritten = typeof value === "string" && (!type.includes("json") || /^\s*[{[]/.test(value));
    return [type, isWritten ? scalar(value) : JSON.stringify(value)];
  }
  const fields = Object.entries(fieldsOf(value));
  const pairs = [...form, ...fields.flatMap(([name, field]) => pairsOf({ name, deep: true }, field))];
  if (!type.includes("form-data")) return ["application/x-www-form-urlencoded", encodePairs(pairs)];
  // The boundary is fixed, because an approval covers the exact bytes.
  if (pairs.flat().some((text) => text.includes(BOUNDARY))) throw new ToolError(`A field cannot hold ${BOUNDARY}.`);
  const parts = pairs.map(
    ([name, text]) =>
      `--${BOUNDARY}\r\nContent-Disposition: form-data; name="${name.replace(/["\r\n]/g, encodeURIComponent)}"\r\n\r\n${text}\r\n`,
  );
  return [`multipart/form-data; boundary=${BOUNDARY}`, `${parts.join("")}--${BOUNDARY}--\r\n`];
}
