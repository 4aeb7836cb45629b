import { isRoot, type Run, type RunView, rootOf } from "#engine";
import type { StandingFinding } from "../kinds/scan/client/findings.js";
import { listFindings } from "../kinds/scan/client/findings.js";
import { stands } from "../kinds/scan/model.js";
import { hashOf } from "../store/blobs.js";
import type { Store } from "../store/store.js";
import { view } from "./resolve.js";
import type { Session } from "./session.js";

/** Within what every database takes in one statement. */
const KEYS_AT_ONCE = 500;
const HALTED = ["paused", "failed", "stopped", "limit"] as const;

export interface InboxContents {
  asking: RunView[];
  halted: Run[];
  findings: StandingFinding[];
  cleared: Set<string>;
}

/** What needs a person. A failure or a finding stays until it is dealt with, or cleared by its key. */
export class Inbox {
  constructor(private readonly session: Session) {}

  /** The runs that ask something, oldest first, and then those that halted unasked, newest first. */
  async runs({ limit = Infinity } = {}): Promise<RunView[]> {
    const store = await this.session.store();
    const cleared = await clearedKeys(store);
    const halted = (await this.halted(cleared)).slice(0, limit);
    return [...(await this.asking(cleared)), ...(await Promise.all(halted.map((run) => view(store, run))))].slice(
      0,
      limit,
    );
  }

  /** Everything in it, and the keys of what has been cleared. */
  async contents(): Promise<InboxContents> {
    const cleared = await clearedKeys(await this.session.store());
    const [asking, halted, findings] = await Promise.all([
      this.asking(cleared),
      this.halted(cleared),
      this.findings(cleared),
    ]);
    return { asking, halted, findings, cleared };
  }

  /** The runs in or under which something waits for an answer, and the active ones with a task that cannot go on. */
  private async asking(cleared: Set<string>): Promise<RunView[]> {
    const store = await this.session.store();
    const active = await store.runs.active();
    const roots = new Set(active.filter(({ status }) => status === "waiting").map(({ id }) => rootOf(id)));
    for (const { id } of active.filter(({ kind }) => kind === "work")) {
      const halted = await store.runs.below(id, ["paused", "failed"]);
      const isStuck = (run: Run): boolean => run.id === `${id}/${run.spec.task}` && needsAttention(run, cleared);
      if (halted.some(isStuck)) roots.add(id);
    }
    const runs = await Promise.all([...roots].map((id) => store.runs.get(id)));
    return Promise.all(runs.sort((a, b) => a.created_at - b.created_at).map((run) => view(store, run)));
  }

  /**
   * The runs that have not done their work, though the user neither stopped them nor went on with the conversation. A
   * paused sub-agent is among them if its turn has completed, since nothing else would tell of it.
   */
  private async halted(cleared: Set<string>): Promise<Run[]> {
    const store = await this.session.store();
    const runs = await store.runs.list({ statuses: HALTED, asides: false, beats: false });
    for (const run of await store.runs.open()) {
      if (run.status !== "paused" || isRoot(run.id)) continue;
      if ((await store.runs.get(rootOf(run.id))).status === "completed") runs.unshift(run);
    }
    const followed = await followedRuns(store);
    return runs.filter((run) => !followed.has(run.id) && needsAttention(run, cleared));
  }

  /** Of every repository: those that stand, and are not cleared, and have no fix that is merged. */
  private async findings(cleared: Set<string>): Promise<StandingFinding[]> {
    const all = await listFindings(this.session, { all: true });
    return all.filter((finding) => stands(finding) && !finding.fix?.merged_into && !cleared.has(findingKey(finding)));
  }

  /** Takes failures and findings out of the inbox, and changes nothing else about them. */
  async clear(keys: readonly string[]): Promise<void> {
    const { journal } = await this.session.store();
    await journal.transact(async ({ db }) => {
      for (let from = 0; from < keys.length; from += KEYS_AT_ONCE) {
        const rows = keys.slice(from, from + KEYS_AT_ONCE).map((key) => ({ key }));
        await db
          .insertInto("cleared")
          .values(rows)
          .onConflict((row) => row.doNothing())
          .execute();
      }
    });
  }
}

function needsAttention(halted: Run, cleared: Set<string>): boolean {
  return halted.why?.code !== "user" && !cleared.has(haltKey(halted));
}

/** A run that is resumed and halts again has another key. */
export function haltKey({ id, created_at, resumed_at }: Run): string {
  return keyOf("run", id, created_at, resumed_at);
}

/** A finding comes back when a fix for it is ready. */
export function findingKey({
  repository,
  fingerprint,
  fix,
}: Pick<StandingFinding, "repository" | "fingerprint" | "fix">): string {
  return keyOf("finding", repository, fingerprint, fix?.proved ? fix.run : "");
}

function keyOf(...parts: Array<string | number>): string {
  return hashOf(JSON.stringify(parts)).slice(0, 24);
}

async function clearedKeys({ db }: Store): Promise<Set<string>> {
  return new Set((await db.selectFrom("cleared").select("key").execute()).map(({ key }) => key));
}

async function followedRuns({ db }: Store): Promise<Set<string | null>> {
  const rows = await db.selectFrom("runs").select(["id", "follows"]).where("follows", "is not", null).execute();
  return new Set(rows.filter(({ id }) => isRoot(id)).map(({ follows }) => follows));
}
