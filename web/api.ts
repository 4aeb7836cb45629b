// Paths are relative, so that the page also works under a proxy's prefix.
import { fetchWithKey } from "./key.js";

export type * from "../cli/serve/screens/schemas.js";

export class ApiError extends Error {
  constructor(
    message: string,
    /** 0 if no answer came. */
    readonly status: number,
  ) {
    super(message);
  }
}

export function runPath(id: string, rest = ""): string {
  return `runs/${encodeURIComponent(id)}${rest}`;
}

export function withQuery(path: string, query: Record<string, string | number | undefined>): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === "" ? [] : [[name, String(value)]],
  );
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path;
}

async function request<T>(path: string, init: RequestInit): Promise<T> {
  const response = await fetchWithKey(`api/${path}`, init).catch(() => {
    throw new ApiError("Outlast cannot be reached.", 0);
  });
  const body = await response.json().catch(() => undefined);
  if (response.ok && body !== undefined) return body;
  throw new ApiError(body?.error?.message ?? `The server answered with ${response.status}.`, response.status);
}

export function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return request(path, { signal });
}

export function post<T = unknown>(path: string, body: object = {}): Promise<T> {
  return request(path, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
}

/** For a request that starts a run, so that sending it twice starts one. `randomUUID` needs HTTPS. */
export function newRunId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(5)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
