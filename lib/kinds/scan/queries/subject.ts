import type { Run } from "#engine";
import { hashOf } from "../../../store/blobs.js";
import type { Store } from "../../../store/store.js";
import { branchName, type ScanSetup } from "../model.js";
import type { ScanSubject } from "../subject.js";

export function subjectOf(setup: ScanSetup, commit: string | null = null): ScanSubject {
  const { repository, folder, preset = null, prompt = null } = setup;
  const question = [preset, prompt && `prompt-${hashOf(prompt).slice(0, 12)}`].filter(Boolean).join("-");
  const id = `${question}/${folder.split("/").map(encodeURIComponent).join("/")}`;
  return { repository, commit, scope: { id, branch: branchName(setup), folder, preset, prompt } };
}

export async function scanSubject({ journal }: Store, run: Run<"scan">): Promise<ScanSubject> {
  const range = run.result?.range ?? (await journal.find(run.id, "scan_planned", "shares"))?.plan.range;
  return subjectOf(await journal.setupOf(run), range?.to);
}
