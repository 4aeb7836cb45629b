import { spawnSync } from "node:child_process";
import { onTestFinished } from "./overlap.js";

/** `.ci/run` makes a virtualenv with ipykernel and nbformat, and names its Python here. */
export const PYTHON = process.env.OUTLAST_TEST_PYTHON ?? "python3";
export const NO_KERNEL = !process.env.CI && spawnSync(PYTHON, ["-c", "import ipykernel, nbformat"]).status !== 0;

/** Lets the stack start kernels, all of which end with the test. */
export function allowKernels(stack) {
  // The idle timer is a backstop, for a test run that is killed.
  Object.assign(stack.env, { OUTLAST_PYTHON: PYTHON, OUTLAST_KERNEL_IDLE_SECONDS: "120" });
  const { kernels } = stack.outlast;
  const stopAll = async () => {
    for (const { name } of kernels.list()) await kernels.stop(name);
  };
  // The stack is closed before its home is removed, and a kernel cannot be found after that.
  const close = stack.close.bind(stack);
  stack.close = () => stopAll().then(close);
  return kernels;
}

/** A new kernel. `cell(code)` runs code as the user, and gives its output. */
export async function userKernel(stack) {
  const kernels = allowKernels(stack);
  const { name } = await kernels.start();
  const kernel = await kernels.connect(name);
  onTestFinished(() => kernel.close());
  const cell = async (code) => {
    let output = "";
    await kernel.execute(code, { onOutput: ({ text }) => (output += text) });
    return output.trimEnd();
  };
  return { name, kernel, cell };
}
