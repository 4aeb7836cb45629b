import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { type Redactor, UsageError } from "#engine";

/** By a file's first bytes, not its name: a provider refuses a mislabelled image at every later step. */
const SIGNATURES: Record<string, RegExp> = {
  "image/png": /^\x89PNG/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8[79]a/,
  "image/webp": /^RIFF.{4}WEBP/s,
  "application/pdf": /^%PDF-/,
};
/** In base64 this is 5 MB, the lowest of the providers' limits. */
const MAX_BYTES = 3_750_000;
const MAX_FILES = 20;

export interface Upload {
  name: string;
  media_type: string;
  content: Uint8Array | string;
}

/** Reads the files that a user sends with a message. They are the user's choice, so the roots do not apply. */
export function readAttachments(cwd: string, paths: readonly string[], redact: Redactor): Upload[] {
  if (paths.length > MAX_FILES) throw new UsageError(`A message takes at most ${MAX_FILES} attachments.`);
  return paths.map((typed) => {
    const path = resolve(cwd, typed);
    const found = statSync(path, { throwIfNoEntry: false });
    if (!found?.isFile()) throw new UsageError(`The attachment ${path} is not a file.`);
    if (found.size > MAX_BYTES) throw new UsageError(`The attachment ${path} is over 3.75 MB. Make it smaller.`);

    const name = basename(path);
    const bytes = readFileSync(path);
    if (bytes.length === 0) throw new UsageError(`The attachment ${path} is empty.`);
    const head = bytes.toString("latin1", 0, 12);
    const media_type = Object.keys(SIGNATURES).find((type) => SIGNATURES[type]?.test(head));
    if (media_type) return { name, media_type, content: bytes };
    if (!isUtf8(bytes) || bytes.includes(0))
      throw new UsageError(`The attachment ${path} is not UTF-8 text, a PDF, or a PNG, JPEG, GIF or WebP image.`);
    return {
      name,
      media_type: "text/plain",
      content: redact(new TextDecoder().decode(bytes).replaceAll("\r\n", "\n")),
    };
  });
}

/** Where an export keeps the file, from its folder. */
export function attachmentPath({ name, blob }: { name: string; blob: string }): string {
  return `attachments/${blob.slice(0, 12)}/${name}`;
}
