import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { DataConverter, Payload } from "@temporalio/common";
import { codeOf, OutlastError } from "#engine";
import { type Home, privateFolder, readBytes, writePrivate } from "./home.js";

const SIGNATURE_BYTES = 16;
const KEY_BYTES = 32;

const NULL_PAYLOAD: Payload = { metadata: { encoding: Buffer.from("json/plain") }, data: Buffer.from("null") };

/** A key that is lost or cut short is replaced. That costs no run: the workflows that it signed are restarted. */
export function signingKey(home: Home): Buffer {
  const found = readSigningKey(home);
  if (found && found.length >= KEY_BYTES) return found;
  writePrivate(pathOfKey(home), randomBytes(KEY_BYTES));
  return readFileSync(pathOfKey(home));
}

/** Undefined if there is none yet. */
export function readSigningKey(home: Home): Buffer | undefined {
  const path = pathOfKey(home);
  try {
    return readBytes(path);
  } catch (error) {
    throw new OutlastError(
      `${path} cannot be read (${codeOf(error)}). Make it readable, or remove it: no run is lost.`,
    );
  }
}

function pathOfKey(home: Home): string {
  return join(privateFolder(home.data), "signing.key");
}

/**
 * Signs what we send to Temporal, which accepts any local process. A payload without a valid signature is read as null:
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
