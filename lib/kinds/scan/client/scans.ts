import { resolve } from "node:path";
import { type LimitOptions, messageOf, type RunOptions, type RunView, UsageError } from "#engine";
import { begin } from "../../../client/begin.js";
import { view } from "../../../client/resolve.js";
import type { Session } from "../../../client/session.js";
import { turnSpec } from "../../../client/spec.js";
import { gitWith, line } from "../../../system/git.js";
import type { FixOptions } from "../../fix/options.js";
import { withFixes } from "../../fix/queries/fixes.js";
import type { ScanEstimate } from "../estimate.js";
import { branchName, bySeverity, type Finding, findingData, questionOf, scanTitle } from "../model.js";
import { type ScanChoices, splitChoices } from "../options.js";
import { allFindings, dismissalOf, type StoredFinding } from "../queries/findings.js";
import { marksIn } from "../queries/marks.js";
import { estimateScan, noticeFirstScan } from "./estimate.js";
import { checkVerifyModel, commitFrom, scanSetup } from "./setup.js";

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

export interface StandingFinding extends Finding {
  branch: string;
  /** The prompt or the preset that found it. */
  question: string;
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
    if (existing) return view(store, existing);

    const spec = await turnSpec(session, { ...rest, model: rest.model || this.defaults.model, roots: [root] });
    const setup = await scanSetup(session, String(spec.roots[0]), choices);
    await checkVerifyModel(session.home, session.environment().settings, spec, setup);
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

  /** The repository's open, unknown and dismissed findings, from every branch and prompt, as of the last scan of each. */
  async findings({ root }: { root?: string } = {}): Promise<StandingFinding[]> {
    const marks = marksIn(await this.session.store());
    const repository = await this.repositoryOf(root);
    const dismissed = await marks.dismissed(repository);
    const all = (await marks.in(repository)).flatMap(({ setup, findings }) =>
      findings.map((finding) => standing({ setup, finding }, dismissed.has(finding.fingerprint))),
    );
    return withFixes(await this.session.store(), repository, all.sort(bySeverity));
  }

  /** No later scan of the repository announces it or fails on it. `name` is a fingerprint or a unique prefix. */
  async dismiss(name: string, { root }: { root?: string } = {}): Promise<StandingFinding> {
    const stored = await this.find(name, root);
    await marksIn(await this.session.store()).dismiss(await this.repositoryOf(root), dismissalOf(stored));
    return standing(stored, true);
  }

  async restore(name: string, { root }: { root?: string } = {}): Promise<StandingFinding> {
    const stored = await this.find(name, root);
    await marksIn(await this.session.store()).restore(await this.repositoryOf(root), stored.finding.fingerprint);
    return standing(stored, false);
  }

  /** Starts a run that fixes the finding on a new branch. It completes only if the gate proves the fix. */
  async fix(name: string, options: FixOptions): Promise<RunView> {
    const { startFix } = await import("../../fix/client/start.js");
    return startFix(this.session, this.defaults, name, options, (root) => this.find(name, root));
  }

  private async find(name: string, root: string | undefined): Promise<StoredFinding> {
    const repository = await this.repositoryOf(root);
    const all = await allFindings(await this.session.store(), repository);
    const [first, ...others] = all.filter(({ finding }) => name !== "" && finding.fingerprint.startsWith(name));
    if (!first)
      throw new UsageError(`No finding in ${repository} has the id "${name}". \`outlast findings\` lists them.`);
    if (others.some(({ finding }) => finding.fingerprint !== first.finding.fingerprint))
      throw new UsageError(`Several findings' ids begin with ${name}. Give more of it.`);
    return first;
  }

  private repositoryOf(root = "."): Promise<string> {
    const git = gitWith(this.session.environment().shell);
    return git(resolve(this.session.cwd, root), ["rev-parse", "--show-toplevel"]).then(line, (error) => {
      throw new UsageError(`Findings belong to a git repository. Name one with --root. ${messageOf(error)}`);
    });
  }
}

function standing({ setup, finding }: StoredFinding, isDismissed: boolean): StandingFinding {
  const state = isDismissed ? "dismissed" : finding.lost ? "unknown" : "open";
  return {
    ...findingData(finding),
    state,
    verdict: "unverified",
    branch: branchName(setup),
    question: questionOf(setup),
  };
}
