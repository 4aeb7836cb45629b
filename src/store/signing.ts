import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { DataConverter, Payload } from "@temporalio/common";
import { type Home, privateFolder, writePrivate } from "./home.js";

const SIGNATURE_BYTES = 16;
const KEY_BYTES = 32;

const NULL_PAYLOAD: Payload = { metadata: { encoding: Buffer.from("json/plain") }, data: Buffer.from("null") };

/** A key that is lost or cut short is replaced. That costs no run: the workflows that it signed are restarted. */
export function signingKey(home: Home): Buffer {
  const path = join(privateFolder(home.data), "signing.key");
  const found = statSync(path, { throwIfNoEntry: false });
  if (found && found.size >= KEY_BYTES) return readFileSync(path);
  writePrivate(path, randomBytes(KEY_BYTES));
  return readFileSync(path);
}

/**
 * Signs what we send to Temporal, which lets any local process in. A payload without a good signature is read as null:
 * to throw instead would let one stray signal fail its workflow's task for ever.
 */
export function signedPayloads(key: Uint8Array): DataConverter {
  const sign = ({ metadata, data }: Payload): Buffer =>
    createHmac("sha256", key)
      .update(Buffer.from(metadata?.encoding ?? []))
      .update("\0")
      .update(Buffer.from(data ?? []))
      .digest()
      .subarray(0, SIGNATURE_BYTES);
  const isSigned = (payload: Payload): boolean => {
    const signature = payload.metadata?.signature;
    return signature?.length === SIGNATURE_BYTES && timingSafeEqual(signature, sign(payload));
  };
  return {
    payloadCodecs: [
      {
        encode: async (payloads) =>
          payloads.map((payload) => ({ ...payload, metadata: { ...payload.metadata, signature: sign(payload) } })),
        decode: async (payloads) => payloads.map((payload) => (isSigned(payload) ? payload : NULL_PAYLOAD)),
      },
    ],
  };
}
