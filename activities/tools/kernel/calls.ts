import { AwakeTimer, awakeTimeout, clip, OutlastError, plural, ToolError } from "#engine";
import { type AgentCell, Kernel, KernelDied } from "../../../lib/kernel/kernel.js";
import { findKernel } from "../../../lib/kernel/processes.js";
import { hashOf } from "../../../lib/store/blobs.js";
import type { ToolContext, ToolResult } from "../tool.js";

/** How long a request may wait behind the user's own cell. */
const BUSY_MS = 30_000;
/** How long a cell has to respond to an interrupt. */
const GRACE_MS = 3000;
/** About as much as is kept of a command's output. */
const MAX_OUTPUT_CHARACTERS = 500_000;

export function runCell(
  { code, timeout_s }: { code: string; timeout_s: number },
  context: ToolContext,
): Promise<ToolResult> {
  return withKernel(context, async (kernel) => {
    const { run, call, signal, stop } = context;
    const { key } = await context.claim({ key: hashOf(`${run.id} ${run.created_at} ${call}`).slice(0, 32) });
    signal.throwIfAborted();
    const waiting = new AbortController();
    const timers = [new AwakeTimer(timeout_s * 1000 + BUSY_MS, giveUp)];
    function giveUp(): void {
      kernel.withdraw(key);
      timers.push(new AwakeTimer(GRACE_MS, () => waiting.abort()));
    }
    // Unless the run was stopped, the cell keeps running, and the next attempt collects its result by the key.
    const onAbort = (): void => (stop.aborted ? giveUp() : waiting.abort(signal.reason));
    signal.addEventListener("abort", onAbort);

    // What bypasses `sys.stdout`, as a subprocess's output does.
    let published = "";
    const onOutput = ({ text }: { text: string }): void => {
      published = clip(published + text, MAX_OUTPUT_CHARACTERS);
    };
    try {
      const args = { key, code, timeout: timeout_s };
      const cell = await kernel.overlay<AgentCell>("run", args, { onOutput, signal: waiting.signal });
      return resultOf({ ...cell, output: published + cell.output }, timeout_s);
    } catch (error) {
      if (!waiting.signal.aborted) throw error;
      throw new ToolError(
        "The kernel is busy, with the user's cell or with this one, which ignores interrupts. If this one had not begun, it never will.",
      );
    } finally {
      signal.removeEventListener("abort", onAbort);
      for (const timer of timers) timer.clear();
    }
  });
}

export function inspect({ code, scope }: { code: string; scope: string }, context: ToolContext): Promise<ToolResult> {
  const overlay = scope === "overlay";
  return withKernel(context, async (kernel, signal) => {
    if (code.trim()) return { text: await kernel.overlay<string>("inspect", { code, overlay }, { signal }) };
    const variables = (await kernel.variables(signal)).filter(({ owner }) => overlay || owner === "user");
    const lines = variables.map(({ name, owner, type, value, shadows }) => {
      const whose = owner === "user" ? "the user's" : shadows ? "yours, hiding the user's" : "yours";
      return `${name}: ${type} = ${value} (${whose})`;
    });
    return {
      text: lines.join("\n") || "There are no variables.",
      details: { summary: plural(lines.length, "variable") },
    };
  });
}

/** `signal` fires when the attempt is over, or the kernel has been busy for too long. */
async function withKernel(
  context: ToolContext,
  use: (kernel: Kernel, signal: AbortSignal) => Promise<ToolResult>,
): Promise<ToolResult> {
  const name = context.run.spec.kernel ?? "";
  const busyTimeout = awakeTimeout(BUSY_MS);
  const signal = AbortSignal.any([context.signal, busyTimeout]);
  let kernel: Kernel | undefined;
  try {
    const info = findKernel(context.home, name);
    if (!info) throw new KernelDied(name);
    kernel = await Kernel.connect(info, signal);
    return await use(kernel, signal);
  } catch (error) {
    if (error instanceof KernelDied)
      throw new ToolError(`${error.message} Only the user can start another: tell them.`);
    if (error instanceof OutlastError) throw new ToolError(error.message);
    if (error !== signal.reason) throw error;
    throw new ToolError(
      busyTimeout.aborted ? "The kernel is busy with another cell. Try again later." : "The run was stopped.",
    );
  } finally {
    kernel?.close();
  }
}

function resultOf({ how, output, shadows, restored }: AgentCell, timeout: number): ToolResult {
  const lines = [
    how === "timed-out" && `Interrupted at its timeout of ${plural(timeout, "second")}.`,
    how === "interrupted" && "Interrupted before it finished.",
    output.trimEnd(),
    restored.length > 0 &&
      `[The user's names are not yours to change, so these were put back: ${restored.join(", ")}.]`,
    shadows.length > 0 &&
      `[You now have your own ${shadows.join(", ")}. The user's is hidden from you until you del yours.]`,
  ];
  return {
    text: lines.filter(Boolean).join("\n") || "It printed nothing.",
    error: how !== "done",
    details: { summary: how.replace("-", " ") },
  };
}
