import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { scriptSchema, UsageError } from "#engine";
import { hashOf } from "../store/blobs.js";
import { writePrivate } from "../system/home.js";

/** A string is a reply that has only text, which ends the turn. */
export type ScriptedReply =
  | string
  | {
      task?: string;
      text?: string;
      calls?: Array<{ name: string; args?: Record<string, unknown> }>;
      delay_ms?: number;
    };

/**
 * A model that needs no key and gives these replies in order, to pass as `model`. The tools that it calls are real.
 * Its place is counted within a conversation, so every call that has no history begins at the first reply.
 */
export function scriptedModel(replies: readonly ScriptedReply[]): string {
  if (!Array.isArray(replies)) throw new UsageError("scriptedModel takes a list of replies.");
  const { data, error } = scriptSchema.safeParse(replies.map((text) => (typeof text === "string" ? { text } : text)));
  if (error) throw new UsageError(`The script is not valid:\n${z.prettifyError(error)}`);
  const content = JSON.stringify(data);
  // Named by its content, so that a named script which is run again names the same model.
  const path = join(tmpdir(), `outlast-script-${userInfo().uid}-${hashOf(content).slice(0, 16)}.json`);
  writePrivate(path, content);
  return `script/${path}`;
}
