import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { withTimeout } from "../../dist/lib/engine/signals.js";

test("a timeout fires although garbage was collected while it ran", async () => {
  setFlagsFromString("--expose-gc");
  const signal = withTimeout(new AbortController().signal, 100);
  await sleep(1);
  runInNewContext("gc")();
  await expect.poll(() => signal.reason?.name).toBe("TimeoutError");
});
