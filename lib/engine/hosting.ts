/** A client that hosts code for a run: the name that it serves under, and the methods that it answers. */
export interface Host {
  name: string;
  methods: string[];
}

/** How a request to a host ended. */
export type Reply<Value = unknown> =
  | { how: "answered"; value: Value }
  | { how: "failed"; cause: string }
  /** No host took it, so nothing was done. */
  | { how: "away" }
  /** A host took it and then fell silent, so its outcome is unknown. */
  | { how: "lost" }
  | { how: "cancelled" };

/** What the tools ask of a host that is an editor. Paths are absolute. */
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
