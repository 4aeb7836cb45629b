import type { KernelInfo } from "../../lib/client/index.js";
import { printable } from "../../lib/engine/text.js";
import { columns, span } from "./text.js";

export function kernelList(kernels: readonly KernelInfo[]): string {
  const rows = kernels.map(({ name, version, started_at, cwd }) => [
    name,
    `Python ${version}`,
    `up ${span(Date.now() - started_at)}`,
    printable(cwd),
  ]);
  return columns(rows) || "No kernel is running. `outlast --python` starts one.";
}
