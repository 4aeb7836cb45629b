import { type Endpoint, messageOf } from "#engine";
import type { Failure } from "./failures.js";

/** A way in which only some accounts or gateways differ, and which only their refusal reveals. A refusal costs nothing. */
export class Quirk {
  private readonly known = new Set<string>();

  constructor(private readonly refusal: RegExp) {}

  /** Makes the usual request, and after the refusal the other one, which this endpoint then always gets. */
  async ask<Result>({ url, id, key }: Endpoint, request: (hasQuirk: boolean) => Promise<Result>): Promise<Result> {
    const endpoint = `${url} ${id} ${key}`;
    if (this.known.has(endpoint)) return request(true);
    try {
      return await request(false);
    } catch (error) {
      if (!isRefusal(error, this.refusal)) throw error;
      const result = await request(true);
      this.known.add(endpoint);
      return result;
    }
  }
}

/** llama.cpp gives a chat template's refusal as a 500, and OpenRouter has its provider's words only in the body. */
export function isRefusal(error: unknown, words: RegExp): boolean {
  const { status, error: body } = Object(error) as Failure;
  return (status === 400 || status === 500) && words.test(`${messageOf(error)}\n${body?.metadata?.raw ?? ""}`);
}
