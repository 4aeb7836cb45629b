import { basename } from "node:path";
import { plural } from "#engine";
import { STATUS_TONES } from "../render/run.js";
import type { Tone } from "../render/text.js";
import { inboxScreen } from "../serve/screens/inbox.js";
import type { FindingCard, InboxScreen, Need, Row, ScheduleCard } from "../serve/screens/schemas.js";
import type { Input } from "../tui/polled.js";
import { cut, fill, pad, safe, safeLine, wrap } from "../tui/text.js";
import { CHANGE_HINTS, changeKey } from "./changes.js";
import { prompt, read } from "./dialogs.js";
import { ListPage, type Page } from "./page.js";

const EVERY_MS = 1000;
const IDLE_RATIO = 10;
const DETAIL_LINES = 3;

interface Item {
  id: string;
  state: string;
  tone: Tone;
  title: string;
  folder: string;
  /** What it asks, why it halted, or how it ended. */
  detail: string;
  needsYou: boolean;
  /** The run that Enter opens, and whose changes the other keys act on. */
  run?: string;
  /** What Enter shows of an item that has no run. */
  text?: string;
  /** The keys that take it out of the inbox. */
  clears?: string[];
  resume?(): Promise<unknown>;
}

/** What needs a person, as on the page of `outlast serve`, and under it what is at work or has just finished. */
export class InboxPage extends ListPage implements Page {
  private items: Item[] = [];
  private older = 0;
  private notBefore = 0;

  hints(): string[] {
    const item = this.items[this.list.index];
    if (!item) return ["1-6 page"];
    return [
      "⏎ open",
      ...(item.resume ? ["r resume"] : []),
      ...(item.clears ? ["x clear"] : []),
      ...(item.run ? CHANGE_HINTS : []),
    ];
  }

  async refresh(isFirst: boolean): Promise<void> {
    const began = Date.now();
    if (!isFirst && began < this.notBefore) return;
    const inbox = await inboxScreen(this.app.outlast, await this.app.session.store());
    const selected = this.items[this.list.index]?.id;
    this.items = this.itemsOf(inbox);
    this.older = inbox.more.length;
    // The cursor stays on its item as the order changes.
    this.list.moveTo(this.items, ({ id }) => !isFirst && id === selected);
    this.notBefore = Date.now() + Math.max(EVERY_MS, (Date.now() - began) * IDLE_RATIO);
  }

  render(width: number, height: number): string[] {
    const { paint } = this.app.theme;
    const count = this.items.filter(({ needsYou }) => needsYou).length + this.older;
    const older = this.older > 0 ? paint("dim", ` The oldest ${this.older} come up as you clear these.`) : "";
    const heading =
      count > 0
        ? paint("yellow", `  ${plural(count, "thing")} ${count === 1 ? "needs" : "need"} you.`) + older
        : paint("green", "  Nothing needs you.");
    if (this.items.length === 0) {
      const advice =
        'Questions, approvals, failures and findings come here. Start a run with outlast "TASK", or set up a fleet on page 4.';
      return [heading, "", ...wrap(paint("dim", advice), width - 1, "  ")];
    }
    const rows = this.items.map(({ state, tone, title, folder, detail, needsYou }) => {
      const place = width < 70 ? "" : `${paint("dim", pad(safeLine(basename(folder), 40), 14))} `;
      const what = safeLine(title, Math.max(20, Math.floor(width / 3)));
      return `${paint(tone, pad(state, 9))} ${place}${needsYou ? what : paint("dim", what)} ${paint("dim", detail && `· ${safeLine(detail, 200)}`)}`;
    });
    const room = Math.max(1, height - 3 - DETAIL_LINES);
    const list = this.list.render(rows, width, room, 2);
    const { title = "", detail = "" } = this.items[this.list.index] ?? {};
    const whole = [
      cut(`  ${safeLine(title, 400)}`, width),
      ...wrap(paint("dim", safeLine(detail, 600)), width - 1, "  "),
    ];
    return [heading, "", ...list, "", ...fill(whole, DETAIL_LINES)];
  }

  async handle(input: Input): Promise<void> {
    const { app } = this;
    const key = this.list.handle(input, this.items.length);
    const item = this.items[this.list.index];
    if (!item || !key) return;
    if (key === "enter") {
      const { text } = item;
      if (text) read(app, item.title, [{ kind: "custom", text, draw: (width) => wrap(safe(text), width) }]);
      else if (item.run) await app.open(await app.outlast.followUps.subject(item.run), "replay");
    } else if (key === "x" && item.clears) await app.outlast.inbox.clear(item.clears);
    else if (key === "r") await item.resume?.();
    else if (item.run) await changeKey(app, key, item.run);
    this.notBefore = 0;
  }

  private itemsOf({ needs, findings, schedules, working, finished }: InboxScreen): Item[] {
    return [
      ...needs.map((need) => this.needItem(need)),
      ...findings.map(findingItem),
      ...schedules.map((schedule) => this.scheduleItem(schedule)),
      ...[...working, ...finished].map(rowItem),
    ];
  }

  private needItem(need: Need): Item {
    const { key, run, title, folder } = need;
    const common = { id: key, run, title, folder, needsYou: true, tone: "yellow" } as const;
    if (need.type === "question") return { ...common, state: "question", detail: need.question };
    if (need.type === "approval") {
      const subject = need.finding ?? (need.is_diff ? /^\+\+\+ (?:b\/)?(.*)/m.exec(need.preview)?.[1] : need.preview);
      return { ...common, state: "approval", detail: subject ? `${need.heading}: ${subject}` : need.heading };
    }
    const { status, cause, limit } = need;
    return {
      ...common,
      state: status,
      tone: STATUS_TONES[status],
      detail: cause,
      clears: key.split(" "),
      resume: async () => {
        if (!limit) return this.app.outlast.runs.resume(run);
        const option = limit.option.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
        return prompt(this.app, limit.name, "", limit.raised, async (value) => {
          await this.app.outlast.runs.resume(run, { [option]: value });
        });
      },
    };
  }

  private scheduleItem({ name, repository, title, cause, last }: ScheduleCard): Item {
    return {
      id: `${repository} ${name}`,
      state: "schedule",
      tone: "yellow",
      title: `${name}: ${title}`,
      folder: repository,
      detail: cause ?? "",
      needsYou: true,
      text: [cause, last?.summary, `In ${repository}, \`outlast schedule resume ${name}\` starts it again.`]
        .filter(Boolean)
        .join("\n\n"),
    };
  }
}

function findingItem(finding: FindingCard): Item {
  const { key, place, severity, repository, message, code, verdict_reason, fix, fixing, fingerprint } = finding;
  const next = fix?.proved
    ? "A fix is ready: d shows it, and m merges it."
    : !fixing && `To fix it, in ${repository}: \`outlast fix ${fingerprint} --gate CMD\``;
  const progress = fixing ? `Run ${fixing} is fixing it.` : fix?.cause;
  return {
    id: key,
    state: fix?.proved ? "fix ready" : fixing ? "fixing" : "finding",
    tone: fix?.proved ? "green" : "red",
    title: `${place} (${severity})`,
    folder: repository,
    detail: message,
    needsYou: true,
    run: fix?.proved ? fix.run : (fixing ?? fix?.run),
    text: [code.replace(/^/gm, "    "), message, verdict_reason, progress, next].filter(Boolean).join("\n\n"),
    clears: [key],
  };
}

function rowItem({ id, status, title, folder, outcome, size }: Row): Item {
  const detail = outcome || size;
  return { id, run: id, state: status, tone: STATUS_TONES[status], title, folder, detail, needsYou: false };
}
