import { isWithinAny, type TurnSpec } from "#engine";
import type { Home } from "./home.js";

/** Why a worker that was started with `served` will not work for this spec. Forks and scans' checkouts are in its home. */
export function whyNotServed(
  home: Home,
  served: readonly string[],
  { roots, read_outside }: TurnSpec,
): string | undefined {
  const open = [...served, home.data, home.state];
  const outside = roots.find((root) => !isWithinAny(open, root));
  if (!outside && !read_outside) return undefined;
  return `This machine's worker serves only ${served.join(", ")}, and not ${outside ?? "--read-outside"}.`;
}
