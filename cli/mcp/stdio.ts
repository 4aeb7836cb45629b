import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { ErrorCode, type JSONRPCMessage, JSONRPCMessageSchema } from "@modelcontextprotocol/sdk/types.js";
import { MAX_MESSAGE_BYTES } from "../../activities/tools/mcp/server/index.js";
import { claimStdout, type Line, linesOf, refusalOf } from "../protocol-lines.js";

/** Unlike the SDK's transport, which closes at a long line and ignores a malformed one, this answers both and reads on. */
export class StdioTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;

  private readonly write = claimStdout();

  async start(): Promise<void> {
    this.read().catch(() => this.close());
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    process.stdin.destroy();
    this.onclose?.();
  }

  private async read(): Promise<void> {
    for await (const line of linesOf(process.stdin, MAX_MESSAGE_BYTES)) this.deliver(line);
  }

  private deliver({ text, isTooLong }: Line): void {
    const refuse = (code: ErrorCode, message: string): void => this.write(refusalOf(text, { code, message }));
    if (isTooLong) return void refuse(ErrorCode.InvalidRequest, "The message is over 4 MiB.");
    let message: JSONRPCMessage | undefined;
    try {
      message = JSONRPCMessageSchema.safeParse(JSON.parse(text)).data;
    } catch {
      return void refuse(ErrorCode.ParseError, "The line is not JSON.");
    }
    if (message) this.onmessage?.(message);
    else refuse(ErrorCode.InvalidRequest, "The line is not a JSON-RPC 2.0 message.");
  }
}
