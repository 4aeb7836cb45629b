import type { Lane } from "./contract.js";

interface Rules {
  /** `mode`: `--approve` decides. `person`: it widens the sandbox, so `auto` does not cover it. */
  gate: "open" | "mode" | "person";
  lane: Lane;
  /** Whether the tool can finish a call that a crash cut off. If not, the model is told that the outcome is unknown. */
  recovers: boolean;
  /** Whether files may change, so that the call is checkpointed. */
  writes: boolean;
}

/** A tool declares one of these, and how it is approved, scheduled and recovered follows. */
export const EFFECTS = {
  read: { gate: "open", lane: "read", recovers: true, writes: false },
  /** Reads the web, which takes too long for a local activity. */
  browse: { gate: "open", lane: "web", recovers: true, writes: false },
  /** Searches the store, which can be slow and must see what the calls before it filed. */
  recall: { gate: "open", lane: "write", recovers: true, writes: false },
  /** Changes only the agent's own records, as a plan, a delegation or a note in the vault does. */
  note: { gate: "open", lane: "quick", recovers: true, writes: false },
  /** A read that may wait for minutes. */
  watch: { gate: "open", lane: "long", recovers: true, writes: false },
  /** Writes a lasting record outside the working files, as a decision is. */
  record: { gate: "mode", lane: "write", recovers: true, writes: false },
  /** Deletes such a record. */
  erase: { gate: "mode", lane: "write", recovers: true, writes: false },
  edit: { gate: "mode", lane: "write", recovers: true, writes: true },
  command: { gate: "mode", lane: "long", recovers: true, writes: true },
  "open-folder": { gate: "person", lane: "write", recovers: true, writes: false },
  "open-network": { gate: "person", lane: "write", recovers: true, writes: false },
  /** Makes or removes a schedule, which goes on spending after the run has ended. */
  schedule: { gate: "mode", lane: "write", recovers: true, writes: false },
  external: { gate: "mode", lane: "long", recovers: false, writes: true },
} as const satisfies Record<string, Rules>;

export type Effect = keyof typeof EFFECTS;
