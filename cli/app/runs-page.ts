import { formatCost, OPEN } from "#engine";
import type { RunView } from "../../lib/client/index.js";
import { pendingOf } from "../render/approval.js";
import { outcomeOf, STATUS_TONES } from "../render/run.js";
import type { Input } from "../tui/polled.js";
import { pad, safe, safeLine } from "../tui/text.js";
import { CHANGE_HINTS, changeKey } from "./changes.js";
import { ListPage, type Page } from "./page.js";

const MAX_ENDED = 200;
const EVERY_MS = 1000;
const IDLE_RATIO = 10;

/** Runs of every kind: those that wait for a person, then the other open ones, then the newest. */
export class RunsPage extends ListPage implements Page {
  private runs: RunView[] = [];
  private notBefore = 0;

  hints(): string[] {
    return ["⏎ open", "a ask about it", ...CHANGE_HINTS];
  }

  async refresh(isFirst: boolean): Promise<void> {
    const began = Date.now();
    if (!isFirst && began < this.notBefore) return;
    const { runs } = this.app.outlast;
    const newest = await runs.list({ beats: true, limit: MAX_ENDED });
    const open = await runs.list({ beats: true, statuses: [...OPEN] });
    const rank = (run: RunView): number => (pendingOf(run).length > 0 ? 0 : OPEN.includes(run.status) ? 1 : 2);
    const selected = this.runs[this.list.index]?.id;
    this.runs = [...new Map([...newest, ...open].map((run) => [run.id, run])).values()].sort(
      (a, b) => rank(a) - rank(b),
    );
    // The cursor stays on its run as the order changes.
    this.list.moveTo(this.runs, ({ id }) => id === selected);
    if (isFirst && this.runs[0] && rank(this.runs[0]) === 0) this.list.index = 0;
    this.notBefore = Date.now() + Math.max(EVERY_MS, (Date.now() - began) * IDLE_RATIO);
  }

  render(width: number, height: number): string[] {
    const { paint } = this.app.theme;
    if (this.runs.length === 0) return [paint("dim", "  No runs yet.")];
    const row = (status: string, kind: string, facts: string[], task: string): string => {
      const [id = "", age = "", cost = ""] = facts;
      const middle = width < 70 ? "" : paint("dim", `${pad(id, 12)} ${age.padStart(4)} ${cost.padStart(7)}  `);
      return `${status} ${pad(kind, 7)} ${middle}${task}`;
    };
    const rows = this.runs.map((run) => {
      const [asked] = pendingOf(run);
      const status = asked ? "waiting" : run.status;
      const cost = run.usage.cost_usd === null ? "?" : formatCost(run.usage.cost_usd);
      const news = outcomeOf(run) ?? (run.answer && `→ ${run.answer}`);
      const tail = news ? `  ${paint(asked ? "yellow" : "dim", safeLine(news, 200))}` : "";
      const facts = [run.id, ageOf(run), cost];
      return row(paint(STATUS_TONES[status], pad(status, 9)), run.kind, facts, safe(run.title) + tail);
    });
    const heading = row(pad("STATUS", 9), "KIND", ["RUN", "AGE", "COST"], paint("dim", "TASK"));
    return [paint("dim", `  ${heading}`), ...this.list.render(rows, width, height - 1, 1)];
  }

  async handle(input: Input): Promise<void> {
    const key = this.list.handle(input, this.runs.length);
    const run = this.runs[this.list.index];
    if (!run || !key) return;
    if (key !== "enter" && key !== "a") return changeKey(this.app, key, run.id);
    await this.app.open(await this.app.outlast.followUps.subject(run.id), key === "a" ? "ask" : "replay");
  }
}

/** Coarse, so that an idle list is not redrawn every second. */
function ageOf({ created_at }: RunView): string {
  const minutes = Math.floor((Date.now() - Date.parse(created_at)) / 60_000);
  if (minutes < 60) return minutes < 1 ? "now" : `${minutes}m`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / (24 * 60))}d`;
}
