import { CALL_PROBLEMS, type CallPart, type Fields } from "#engine";

export interface StreamedCall {
  id: string;
  name: string;
  json: string;
  extra?: Fields;
}

/** Arguments are never repaired: half a file that parses is worse than an error. */
export function callPart({ id, name, json, extra }: StreamedCall, cutOff: boolean): CallPart {
  const call = { type: "call", id, name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed", extra } as const;
  if (cutOff) return { ...call, args: {}, problem: CALL_PROBLEMS.cutOff };
  const args = parseObject(json.trim() || "{}");
  return args ? { ...call, args } : { ...call, args: {}, problem: CALL_PROBLEMS.notJson };
}

/** Undefined unless `json` is a complete object, or `null`, which models write for no arguments. */
export function parseObject(json: string): Fields | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return typeof value === "object" && !Array.isArray(value) ? { ...value } : undefined;
  } catch {
    return undefined;
  }
}
