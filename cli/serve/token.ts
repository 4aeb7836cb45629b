import { createHmac } from "node:crypto";
import { SERVE_TOKEN, UsageError } from "#engine";
import type { Session } from "../../lib/client/session.js";
import { storedToken } from "../../lib/system/server-files.js";

const MIN_EXPOSED_LENGTH = 16;

/** Gives the token now. The stored one is read each time, so that replacing it locks out at once. */
export type TokenSource = () => string;

export function fixedToken(session: Session): string | undefined {
  return session.environment().settings[SERVE_TOKEN]?.trim();
}

export function tokenSource(session: Session, { isExposed }: { isExposed: boolean }): TokenSource {
  const fixed = fixedToken(session);
  if (fixed === undefined) return () => storedToken(session.home);
  if (!/^[!-~]{1,512}$/.test(fixed))
    throw new UsageError("OUTLAST_SERVE_TOKEN must be at most 512 ASCII characters, with no spaces.");
  if (isExposed && fixed.length < MIN_EXPOSED_LENGTH)
    throw new UsageError(
      `Beyond loopback, OUTLAST_SERVE_TOKEN needs ${MIN_EXPOSED_LENGTH} characters or more. Unset it to have one made.`,
    );
  return () => fixed;
}

export interface PageSecrets {
  cookie: { name: string; value: string };
  key: string;
}

/**
 * What a browser gets for the token, good only at one origin. A cookie is sent to every port of its host, so it opens
 * only the page's files, and its name differs for each token, lest two servers sign each other out. The API also needs
 * the key, which the page keeps in storage that no other port can read.
 */
export function pageSecrets(token: string, origin: string): PageSecrets {
  const derive = (purpose: string): string => createHmac("sha256", token).update(`${purpose} ${origin}`).digest("hex");
  return { cookie: { name: `outlast-${derive("name").slice(0, 8)}`, value: derive("value") }, key: derive("key") };
}
