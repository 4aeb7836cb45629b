import { type LimitOptions, type RunOptions, type RunView, UsageError } from "#engine";
import { begin } from "../../../client/begin.js";
import { view } from "../../../client/resolve.js";
import type { Session } from "../../../client/session.js";
import { checkSandbox, realFolder, turnSpec } from "../../../client/spec.js";
import type { FixOptions } from "../../fix/options.js";
import type { ScanEstimate } from "../estimate.js";
import { scanTitle } from "../model.js";
import { type ScanChoices, splitChoices } from "../options.js";
import { marksIn } from "../queries/marks.js";
import { estimateScan, noticeFirstScan } from "./estimate.js";
import {
  dismissFinding,
  findDismissed,
  findFinding,
  listFindings,
  restoreFinding,
  type StandingFinding,
  type Where,
} from "./findings.js";
import { checkVerifyModel, commitFrom, requireSameChange, scanSetup } from "./setup.js";

export interface ScanOptions
  extends ScanChoices,
    LimitOptions,
    Pick<
      RunOptions,
      "id" | "model" | "fallbackModel" | "effort" | "temperature" | "maxOutputTokens" | "context" | "notify"
    > {
  /** A repository, or a folder of one. */
  root?: string;
}

/** Starts scans, and keeps their findings. Once started, a scan is a run like any other. */
export class Scans {
  constructor(
    private readonly session: Session,
    private readonly defaults: RunOptions,
  ) {}

  /** With the `id` of an existing scan, it starts nothing. Once it halts, its view has `coverage` and `findings`. */
  async start(options: ScanOptions = {}): Promise<RunView> {
    const { session } = this;
    const [choices, { root = ".", ...rest }] = splitChoices(options);
    const store = await session.store();
    const existing = options.id === undefined ? undefined : await store.runs.find(options.id);
    if (existing && existing.kind !== "scan")
      throw new UsageError(`Run ${existing.id} is not a scan. Choose another --id.`);
    if (existing) {
      if (choices.since) await requireSameChange(session, existing, realFolder(session.cwd, root), choices);
      session.notice(`Run ${existing.id} exists, so nothing new was started.`);
      return view(store, existing);
    }

    const spec = await turnSpec(session, { ...rest, model: rest.model || this.defaults.model, roots: [root] });
    const setup = await scanSetup(session, String(spec.roots[0]), choices);
    await checkVerifyModel(session, session.environment().settings, spec, setup);
    if (setup.fix) await checkSandbox(session, spec, { hasGate: true });
    if (choices.from) {
      const commit = await commitFrom(session, setup, choices.from);
      await store.journal.transact((writer) => marksIn(writer).set(setup, commit));
    }
    await noticeFirstScan(session, spec, setup);
    const started = { kind: "scan", title: scanTitle(setup), spec: { ...spec, read_only: true }, setup } as const;
    return view(store, await begin(session, { id: options.id, started }));
  }

  /** What `start` would read and cost. It starts nothing, moves no mark, and needs neither the service nor a key. */
  estimate(options: ScanOptions = {}): Promise<ScanEstimate> {
    const [choices, { root = ".", ...rest }] = splitChoices(options);
    return estimateScan(this.session, choices, { ...rest, model: rest.model || this.defaults.model, roots: [root] });
  }

  /** Of every branch and prompt, as of the last scan of each. Dismissed and rejected findings are among them. */
  findings(where: Where = {}): Promise<StandingFinding[]> {
    return listFindings(this.session, where);
  }

  /**
   * No later scan of the repository announces it or fails on it. `name` is a fingerprint or a unique prefix. With a
   * `reason` it is written to the checkout's `.outlast/scan.toml`, for the team, and otherwise to this user's store.
   */
  async dismiss(name: string, { root, reason }: { root?: string; reason?: string } = {}): Promise<StandingFinding> {
    return dismissFinding(this.session, await findFinding(this.session, name, { root }), reason);
  }

  async restore(name: string, { root }: { root?: string } = {}): Promise<StandingFinding> {
    return restoreFinding(this.session, await findDismissed(this.session, name, { root }));
  }

  /** Starts a run that fixes the finding on a new branch. It completes only if the gate proves the fix. */
  async fix(name: string, options: FixOptions): Promise<RunView> {
    const { startFix } = await import("../../fix/client/start.js");
    return startFix(this.session, this.defaults, name, options, (root) => findFinding(this.session, name, { root }));
  }
}
