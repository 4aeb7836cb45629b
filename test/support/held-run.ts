import { existsSync } from "node:fs";
import { execaSync } from "execa";
import { expect } from "./overlap.js";
import { tool } from "./stack.js";

const HOLD = "echo once >> starts; for i in $(seq 6000); do [ -e release ] && break; sleep 0.1; done; echo real output";

/** Starts a run and returns once it is in the middle of a command, where it stays until it is released. */
export async function heldRun(stack) {
  const model = stack.script([{ calls: [tool("run_shell", { command: HOLD, timeout: 600 })] }, { text: "Done." }]);
  const { id } = await stack.outlast.runs.start("Hold on.", { model, approve: "auto" });
  await expect.poll(() => existsSync(stack.path("starts"))).toBe(true);
  const release = () => stack.writeFile("release", "");
  return {
    id,
    release,
    /** The run completes, with its command run once and heard out. */
    async finishes() {
      release();
      expect(await stack.outlast.runs.wait(id)).toMatchObject({ status: "completed", answer: "Done." });
      expect(await stack.events(id, "result")).toMatchObject([{ text: expect.stringContaining("real output") }]);
      expect(stack.readFile("starts")).toBe("once\n");
    },
  };
}

/** Starts a run and gives its id once it waits for leave to write `path`. */
export async function waitingRun(stack, path = "a.txt") {
  const model = stack.script([{ calls: [tool("create_file", { path, text: "a" })] }, { text: "Done." }]);
  const { id } = await stack.outlast.runs.start("Write.", { model, approve: "ask" });
  await stack.reaches(id, "waiting");
  return id;
}

/** A zombie counts as dead: in a container, nothing may reap it. */
export function isAlive(pid) {
  return /^\s*[^Z\s]/.test(execaSync("ps", ["-o", "stat=", "-p", `${pid}`], { reject: false }).stdout);
}
