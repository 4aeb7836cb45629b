// What the MCP and ACP servers share on stdio: one JSON-RPC message a line, and nothing else.

const NEWLINE = 10;
/** Bytes kept from each end of an oversized line. Clients write the id before the content, or last. */
const KEPT_BYTES = 200;
const ID_FIRST = /^\{(?:\s*"\w+"\s*:\s*"[^"\\]*"\s*,)*\s*"id"\s*:\s*(0|-?[1-9]\d*|"[\w-]*")\s*,/;
const ID_LAST = /"id"\s*:\s*(0|-?[1-9]\d*|"[\w-]*")\s*\}$/;

export interface Line {
  /** Only the two ends, of a line that is too long. */
  text: string;
  isTooLong: boolean;
}

/** Returns the only remaining writer to stdout. Whatever a dependency prints goes to stderr from here on. */
export function claimStdout(): (data: string | Uint8Array) => void {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  return (data) => void write(data);
}

/** The lines that are not blank. Unlike the SDKs' readers, this carries on after one that is too long. */
export async function* linesOf(input: AsyncIterable<Buffer>, mostBytes: number): AsyncGenerator<Line> {
  let pieces: Buffer[] = [];
  let size = 0;
  function* finished(): Generator<Line> {
    const line = { text: Buffer.concat(pieces).toString().trim(), isTooLong: size > mostBytes };
    [pieces, size] = [[], 0];
    if (line.text) yield line;
  }
  for await (let chunk of input) {
    while (chunk.length > 0) {
      const piece = chunk.subarray(0, chunk.indexOf(NEWLINE) + 1 || chunk.length);
      chunk = chunk.subarray(piece.length);
      pieces.push(piece);
      size += piece.length;
      if (size > mostBytes) {
        const held = Buffer.concat(pieces);
        pieces = [held.subarray(0, KEPT_BYTES), held.subarray(-KEPT_BYTES)];
      }
      if (piece.at(-1) === NEWLINE) yield* finished();
    }
  }
  yield* finished();
}

/** A line that refuses a message, with its id where that can be found, since its sender is waiting. */
export function refusalOf(text: string, error: { code: number; message: string }): string {
  const [, id = "null"] = ID_FIRST.exec(text.slice(0, KEPT_BYTES)) ?? ID_LAST.exec(text.slice(-KEPT_BYTES)) ?? [];
  return `{"jsonrpc":"2.0","id":${id},"error":${JSON.stringify(error)}}\n`;
}
