import type { Lane } from "./contract.js";

interface Rules {
  /** `mode`: `--approve` decides. `person`: it widens the sandbox, so `auto` does not cover it. */
  approval: "none" | "mode" | "person";
  lane: Lane;
  /** Whether the tool can finish a call that a crash cut off. If not, the model is told that the outcome is unknown. */
  recovers: boolean;
  /** Whether files may change, so that the call is checkpointed. */
  writes: boolean;
}

/** A tool declares one of these, and how it is approved, scheduled and recovered follows. */
export const EFFECTS = {
  read: { approval: "none", lane: "read", recovers: true, writes: false },
  /** Reads the web, which takes too long for a local activity. */
  browse: { approval: "none", lane: "web", recovers: true, writes: false },
  /** Searches the store, which can be slow and must see what the calls before it filed. */
  recall: { approval: "none", lane: "write", recovers: true, writes: false },
  /** Changes only the agent's own records, as a plan, a delegation or a note in the vault does. */
  note: { approval: "none", lane: "quick", recovers: true, writes: false },
  /** A read that may wait for minutes. */
  watch: { approval: "none", lane: "long", recovers: true, writes: false },
  /** Writes a lasting record outside the working files, as a decision is. */
  record: { approval: "mode", lane: "write", recovers: true, writes: false },
  /** Deletes such a record. */
  erase: { approval: "mode", lane: "write", recovers: true, writes: false },
  edit: { approval: "mode", lane: "write", recovers: true, writes: true },
  command: { approval: "mode", lane: "long", recovers: true, writes: true },
  "open-folder": { approval: "person", lane: "write", recovers: true, writes: false },
  "open-network": { approval: "person", lane: "write", recovers: true, writes: false },
  /** Makes or removes a schedule, which goes on spending after the run has ended. */
  schedule: { approval: "mode", lane: "write", recovers: true, writes: false },
  external: { approval: "mode", lane: "long", recovers: false, writes: true },
} as const satisfies Record<string, Rules>;

export type Effect = keyof typeof EFFECTS;
