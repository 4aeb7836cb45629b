import { startServer } from "../support/server.js";
import { test as base, withStack } from "../support/stack.js";

export const JSON_TYPE = { "Content-Type": "application/json" };

export const test = base.extend({
  /** One server and one project for the whole file. */
  served: [
    ({ shared }, use) =>
      withStack(shared, async (stack) => {
        const server = await startServer(stack);
        await use({ server, stack });
        await server.stop();
      }),
    { scope: "file" },
  ],
});
