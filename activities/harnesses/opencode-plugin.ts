// Loaded by opencode, not by Outlast.
import { existsSync, writeSync } from "node:fs";

interface Agent {
  disable?: boolean;
  permission?: Record<string, unknown>;
}

interface Hooks {
  config(config: { agent: Record<string, Agent | undefined> }): Promise<void>;
  "chat.params"(): Promise<void>;
  event(input: { event: { type: string; properties: { status?: { type: string } } } }): Promise<void>;
}

/** opencode calls every export of a plugin's file, so nothing imports this. */
export async function outlast(): Promise<Hooks> {
  // The variable was set for opencode's start-up, and must not reach the agent's commands.
  delete process.env[String(process.env.OUTLAST_UNSET)];
  return {
    /** Makes Outlast's agent a copy of the user's, within Outlast's permissions. opencode itself passes over a wrong name. */
    async config({ agent: agents }) {
      const name = process.env.OUTLAST_AGENT;
      if (!name) return;
      const theirs = Object.hasOwn(agents, name) ? agents[name] : undefined;
      if (!theirs || theirs.disable) {
        const message = `It has no agent named "${name}". A call that only reads does not load the project's agents.`;
        writeSync(1, `${JSON.stringify({ type: "error", error: { name: message } })}\n`);
        process.exit(1);
      }
      const { permission: ours = {}, ...rest } = agents.outlast ?? {};
      // The last rule that matches wins, so none of theirs may follow a denial of everything.
      const kept = Object.entries("*" in ours ? {} : (theirs.permission ?? {})).filter(([tool]) => !(tool in ours));
      const permission = { ...Object.fromEntries(kept), ...ours };
      agents.outlast = Object.assign({}, theirs, rest, { name: "outlast", permission });
    },
    /** Once a lent call has ended the turn, opencode must not call its model. */
    async "chat.params"() {
      if (existsSync(String(process.env.OUTLAST_OVER))) await new Promise(() => undefined);
    },
    /** opencode prints nothing of its retries, although one may wait for hours. */
    async event({ event: { type, properties } }) {
      if (type === "session.status" && properties.status?.type === "retry")
        process.stdout.write(`${JSON.stringify(properties.status)}\n`);
    },
  };
}
