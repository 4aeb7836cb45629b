// Lists and downloads a repository's files on Hugging Face, or on the mirror that HF_ENDPOINT names.
import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { EnvHttpProxyAgent, fetch, type Response } from "undici";
import { z } from "zod";
import { messageOf, OutlastError, proxiesOf } from "#engine";

/** A download is given up after so many tries in a row that bring nothing. */
const TRIES = 3;
const RETRY_MS = 500;
const SILENCE_MS = 60_000;

const fileSchema = z.object({
  type: z.literal("file"),
  path: z.string(),
  size: z.int().min(0),
  /** Git's id for a small file. A large one's SHA-256 is in `lfs`. */
  oid: z.string(),
  lfs: z.object({ oid: z.string() }).nullish(),
});
export type HubFile = z.output<typeof fileSchema>;

export class Hub {
  private readonly origin = (process.env.HF_ENDPOINT?.trim() || "https://huggingface.co").replace(/\/$/, "");
  private readonly dispatcher = new EnvHttpProxyAgent({ ...proxiesOf(process.env), bodyTimeout: SILENCE_MS });

  constructor(
    readonly repository: string,
    private readonly signal: AbortSignal,
  ) {}

  async files(): Promise<HubFile[]> {
    const listed = await this.get(`api/models/${this.repository}/tree/main?recursive=true`)
      .then((response) => response.json())
      .catch((error: Error) => {
        throw error instanceof OutlastError ? error : this.failure(`the list of ${this.repository}'s files`, error);
      });
    return [listed].flat().flatMap((entry) => fileSchema.safeParse(entry).data ?? []);
  }

  /** Throws unless `to` then has the very bytes that the list names. */
  async download(file: HubFile, to: string, onBytes: (count: number) => void): Promise<void> {
    const hash = file.lfs ? createHash("sha256") : createHash("sha1").update(`blob ${file.size}\0`);
    async function* counted(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
      for await (const chunk of chunks) {
        hash.update(chunk);
        onBytes(chunk.length);
        yield chunk;
      }
    }
    await pipeline(counted(this.bytesOf(file)), createWriteStream(to, { flush: true }), { signal: this.signal });
    if (hash.digest("hex") !== (file.lfs ?? file).oid)
      throw new OutlastError(
        `${file.path} arrived damaged: its checksum is not the one that the hub lists. Try again.`,
      );
  }

  /** Carries on from where a connection broke. */
  private async *bytesOf({ path, size }: HubFile): AsyncIterable<Uint8Array> {
    const address = `${this.repository}/resolve/main/${path.split("/").map(encodeURIComponent).join("/")}`;
    for (let have = 0, tries = 1; have < size; tries++) {
      try {
        const response = await this.get(address, have > 0 ? { range: `bytes=${have}-` } : {});
        if (have > 0 && response.status !== 206) throw new Error("it broke off, and the hub cannot send only the rest");
        for await (const chunk of response.body ?? []) {
          [have, tries] = [have + chunk.length, 0];
          if (have > size) throw new OutlastError(`${path} is longer than the hub lists it. Try again.`);
          yield chunk;
        }
        if (have < size) throw new Error("it ended early");
      } catch (error) {
        if (error instanceof OutlastError) throw error;
        if (tries >= TRIES) throw this.failure(path, error as Error);
        await sleep(RETRY_MS * tries, undefined, { signal: this.signal });
      }
    }
  }

  /** `fetch` keeps the token from any other origin that it is redirected to. */
  private async get(path: string, headers: Record<string, string> = {}): Promise<Response> {
    const { signal, dispatcher, origin, repository } = this;
    const token = process.env.HF_TOKEN?.trim();
    const authorization = token && { authorization: `Bearer ${token}` };
    const response = await fetch(`${origin}/${path}`, {
      signal,
      dispatcher,
      headers: { ...headers, ...authorization },
    });
    if (response.ok) return response;
    await response.body?.cancel();
    if (![401, 403, 404].includes(response.status)) throw new Error(`status ${response.status}`);
    throw new OutlastError(
      `${new URL(origin).host} does not give out ${repository} (status ${response.status}). Check the name, or set HF_TOKEN if the model is gated.`,
    );
  }

  private failure(what: string, error: Error): OutlastError {
    const host = URL.parse(this.origin)?.host ?? "HF_ENDPOINT";
    return new OutlastError(`Could not download ${what} from ${host} (${messageOf(error.cause ?? error)}). Try again.`);
  }
}
