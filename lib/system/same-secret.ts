import { createHash, timingSafeEqual } from "node:crypto";

/** Takes as long whatever the two have in common. */
export function isSameSecret(given: string | undefined, secret: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return given !== undefined && timingSafeEqual(digest(given), digest(secret));
}
