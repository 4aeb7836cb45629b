import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { execa } from "execa";
import { onTestFinished } from "./overlap.js";

/** A client of the test's own Temporal. Like Temporal's UI, it has no signing key unless it is given one. */
export async function temporalOf(stack, dataConverter?) {
  const address = stack.env.TEMPORAL_ADDRESS ?? (await stack.outlast.service.start()).temporal.address;
  const connection = await Connection.connect({ address });
  onTestFinished(() => connection.close());
  return new Client({ connection, dataConverter }).workflow;
}

/** The history of a run's latest workflow, as JSON text. */
export async function historyOf(stack, run) {
  const { temporal } = await stack.outlast.service.start();
  const args = ["workflow", "show", "--address", temporal.address, "--workflow-id", run, "--output", "json"];
  return (await execa(stack.env.OUTLAST_TEMPORAL_BIN, args, { env: stack.env, extendEnv: false })).stdout;
}

/** Has the stack's service run the shell's `line` before each start of its server, whose arguments are in `$@`. */
export function beforeServer({ env, outside }, line) {
  const wrapper = join(outside, "temporal");
  const script = `#!/bin/sh\nif [ "$1" = server ]; then ${line}; fi\nexec "${env.OUTLAST_TEMPORAL_BIN}" "$@"\n`;
  writeFileSync(wrapper, script, { mode: 0o755 });
  env.OUTLAST_TEMPORAL_BIN = wrapper;
}

export function configureServer(stack, setting) {
  beforeServer(stack, `set -- "$@" --dynamic-config-value ${setting}`);
}
