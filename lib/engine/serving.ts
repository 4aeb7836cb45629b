/** A client that runs code for a run: the name that it serves under, and its methods. */
export interface ServingClient {
  name: string;
  methods: string[];
}

/** How a request to a serving client ended. */
export type ClientReply<Value = unknown> =
  | { how: "answered"; value: Value }
  | { how: "failed"; cause: string }
  /** No client took it, so nothing was done. */
  | { how: "away" }
  /** A client took it and then disconnected, so its outcome is unknown. */
  | { how: "lost" }
  | { how: "cancelled" };

/** What the tools ask of a serving client that is an editor. Paths are absolute. */
export interface EditorMethods {
  read_file(params: { path: string }): string;
  write_file(params: { path: string; text: string }): null;
  run_command(params: {
    call: string;
    argv: string[];
    cwd: string;
    timeout_ms: number;
    withheld?: readonly string[];
  }): CommandEnd;
}

interface CommandEnd {
  output: string;
  truncated: boolean;
  /** Null if it was killed at its timeout. */
  code: number | null;
}
