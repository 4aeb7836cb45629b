import { type PendingApproval, type Run, type RunView, viewOf } from "#engine";
import type { Store } from "./store.js";

/** A run's state holds long previews clipped, but a person must be shown all that they approve. */
export async function viewWithWholePreviews(
  { blobs }: Store,
  run: Run,
  below: readonly Run[],
  now = Date.now(),
): Promise<RunView> {
  const view = viewOf(run, below, now);
  const whole = async (pending: PendingApproval): Promise<PendingApproval> =>
    pending.blob ? { ...pending, preview: String(await blobs.get(pending.blob)) } : pending;
  return { ...view, pending_approvals: await Promise.all(view.pending_approvals.map(whole)) };
}
