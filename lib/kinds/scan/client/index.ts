import type { Run, RunView } from "#engine";
import type { KindClient } from "../../../client/kind.js";
import type { Store } from "../../../store/store.js";
import { withFixes } from "../../fix/queries/fixes.js";
import { foundSoFar } from "../queries/findings.js";
import { scanSubject } from "../queries/subject.js";

export const scan: KindClient<"scan"> = { view: scanView };

export async function scanView(store: Store, run: Run<"scan">): Promise<Partial<RunView>> {
  const subject = await scanSubject(store, run);
  const found = await foundSoFar(store, run);
  return found ? { ...subject, findings: await withFixes(store, subject.repository, found.findings) } : subject;
}
