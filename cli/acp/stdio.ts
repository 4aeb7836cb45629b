import { Readable } from "node:stream";
import { DEFAULT_MAX_MESSAGE_BYTES, ndJsonStream, RequestError, type Stream } from "@agentclientprotocol/sdk";
import { claimStdout, linesOf, refusalOf } from "../protocol-lines.js";

/** This process's stdin and stdout, which from now on carries nothing else. */
export function stdio(): Stream {
  const write = claimStdout();
  const input = Readable.toWeb(Readable.from(withinLimit(write))) as ReadableStream<Uint8Array>;
  return ndJsonStream(new WritableStream({ write }), input);
}

/** The SDK disconnects on a line that is too long. Here it fails only the request that it belongs to. */
async function* withinLimit(write: (line: string) => void): AsyncGenerator<Buffer> {
  const tooLong = RequestError.invalidRequest(undefined, "the message is over 32 MiB").toErrorResponse();
  for await (const { text, isTooLong } of linesOf(process.stdin, DEFAULT_MAX_MESSAGE_BYTES)) {
    if (!isTooLong) yield Buffer.from(`${text}\n`);
    // An oversized response becomes an error response to our own request.
    else if (/"result"\s*:/.test(text)) yield Buffer.from(refusalOf(text, tooLong));
    else write(refusalOf(text, tooLong));
  }
}
