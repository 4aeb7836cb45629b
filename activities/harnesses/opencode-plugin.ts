// Loaded by opencode, not by Outlast.
import { existsSync } from "node:fs";

interface Hooks {
  "chat.params"(): Promise<void>;
  event(input: { event: { type: string; properties: { status?: { type: string } } } }): Promise<void>;
}

/** opencode calls every export of a plugin's file, so nothing imports this. */
export async function outlast(): Promise<Hooks> {
  // The variable was set for opencode's start-up, and must not reach the agent's commands.
  delete process.env[String(process.env.OUTLAST_UNSET)];
  return {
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
