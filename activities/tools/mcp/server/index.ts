// All that a front end needs to serve tools over MCP. The CLI imports nothing else of this folder.
import type * as http from "./listener.js";

export { Roots } from "../../files/roots.js";
export * from "./definition.js";
export { DirectTools } from "./direct-tools.js";
export type { ListenOptions } from "./listener.js";
export { MAX_MESSAGE_BYTES, mcpServer } from "./protocol.js";

/** Loaded on use, since a server on stdio needs no HTTP stack. */
export const listen: typeof http.listen = async (...args) => (await import("./listener.js")).listen(...args);
