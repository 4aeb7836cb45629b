import { extname } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { formatDuration } from "#engine";
import type { Tone } from "../render/text.js";
import { TODO_MARKS } from "../tui/block-lines.js";
import { cut, hang, safe, safeLine, spread, visibleWidth, wrap } from "../tui/text.js";
import type { Theme } from "../tui/theme.js";
import type { Background, ChangedFile, PaneSnapshot, Sub } from "./snapshot.js";

/** A long run has thousands. `outlast logs` has them all. */
const NOTES_SHOWN = 200;
const MAX_LINE_LENGTH = 400;
const MAX_TEXT_LENGTH = 20_000;

/** One line of the screen. A row with a key opens and closes. */
export interface PaneRow {
  text: string;
  key?: string;
  isOpen?: boolean;
}

interface PaneOptions {
  width: number;
  /** In epoch milliseconds. A running clock adds the time since the snapshot was taken. */
  now: number;
  theme: Theme;
  /** The rows that the user has opened or closed. */
  chosen?: ReadonlyMap<string, boolean>;
  cursor?: string;
  errors?: readonly string[];
}

interface Item {
  key: string;
  /** `room` is the width in cells. */
  head(room: number): string;
  body(room: number): string[];
  startsOpen?: boolean;
}

export function rowKey(kind: "sub" | "file" | "bg" | "note", id: string | number): string {
  return `${kind} ${id}`;
}

export function paneRows(snapshot: PaneSnapshot, options: PaneOptions): PaneRow[] {
  return new Layout(snapshot, options).rows();
}

class Layout {
  private readonly paint: Theme["paint"];

  constructor(
    private readonly snapshot: PaneSnapshot,
    private readonly options: PaneOptions,
  ) {
    this.paint = options.theme.paint;
  }

  rows(): PaneRow[] {
    const { alerts, plan, subs, files, background, notes } = this.snapshot;
    const { width, errors = [] } = this.options;
    const warn = (tone: Tone) => (text: string) =>
      wrap(this.paint(tone, line(text)), width, this.paint(tone, "! "), "  ");
    const top = [...errors.flatMap(warn("red")), ...this.header(), ...alerts.flatMap(warn("yellow"))];
    const done = plan.filter(({ status }) => status === "done").length;
    const newest = notes.slice(-NOTES_SHOWN).reverse();
    return [
      ...top.map((text) => ({ text })),
      ...this.section("Plan", `${done}/${plan.length}`, plan, (todo) => [{ text: this.todo(todo) }]),
      ...this.section("Sub-agents", subs.length, subs, (sub) => this.item(this.sub(sub))),
      ...this.section("Files", files.length, files, (file) => this.item(this.file(file))),
      ...this.section("Background", background.length, background, (work) => this.item(this.work(work))),
      ...this.section("Notes", notes.length, newest, (note, index) => this.item(this.note(note, index === 0))),
    ].map((row) => ({ ...row, text: cut(row.text, width) }));
  }

  private header(): string[] {
    const { busy, run, root } = this.snapshot;
    const { paint } = this;
    const { width } = this.options;
    const id = paint("dim", run ? cut(line(run.id), Math.floor(width / 3)) : "");
    const main = paint("bold", "main");
    if (!busy) {
      const state = root.state === "completed" || !root.state ? "idle" : line(root.state);
      return [spread(`${paint("dim", "○")} ${main} ${paint("dim", `· ${state}`)}`, id, width)];
    }
    const figures = `· step ${root.steps} · ${this.clock(root.turn_elapsed ?? 0, root.state)}`;
    // An alert names the call that waits.
    const isWaiting = root.state === "waiting";
    const doing =
      line(root.status || (!isWaiting && root.current) || "") || (isWaiting ? "" : paint("dim", "thinking"));
    return [spread(`${this.mark(root.state)} ${main} ${figures}`, id, width), ...(doing ? [`  ${doing}`] : [])];
  }

  private section<T>(
    title: string,
    count: string | number,
    all: T[],
    rows: (one: T, index: number) => PaneRow[],
  ): PaneRow[] {
    if (all.length === 0) return [];
    const heading = `${this.paint("bold", title)} ${this.paint("dim", `${count} `)}`;
    const rule = this.paint("dim", "─".repeat(Math.max(0, this.options.width - visibleWidth(heading))));
    return [{ text: "" }, { text: heading + rule }, ...all.flatMap(rows)];
  }

  private item({ key, head, body, startsOpen = false }: Item): PaneRow[] {
    const { width, chosen, cursor } = this.options;
    const isOpen = chosen?.get(key) ?? startsOpen;
    const text = `${this.paint(key === cursor ? "cyan" : "dim", isOpen ? "▾" : "▸")} ${head(width - 2)}`;
    const lines = isOpen ? hang(body(width - 2), "  ") : [];
    return [
      { key, isOpen, text: key === cursor ? this.paint("inverse", stripVTControlCharacters(text)) : text },
      ...lines.map((text) => ({ text })),
    ];
  }

  private todo({ text, status }: PaneSnapshot["plan"][number]): string {
    const [tone, mark] = TODO_MARKS[status];
    const style = status === "active" ? "bold" : status === "pending" ? undefined : "dim";
    return `${this.paint(tone, mark)} ${style ? this.paint(style, line(text)) : line(text)}`;
  }

  private sub(sub: Sub): Item {
    const { id, status, question, elapsed, state } = sub;
    const left = `${this.paint("cyan", this.short(id))} ${line(status || question)}`;
    const right = `${this.paint("dim", this.clock(elapsed, state))} ${this.mark(state)}`;
    const key = rowKey("sub", id);
    return { key, head: (room) => spread(left, right, room), body: (room) => this.detail(sub, room) };
  }

  private detail({ question, calls, answer }: Sub, room: number): string[] {
    const { paint } = this;
    return [
      ...wrap(line(question), room, paint("dim", "? "), "  "),
      ...calls.flatMap((call) => [
        `${this.mark(call.done ? (call.ok ? "completed" : "failed") : "running")} ${line(call.line)}`,
        ...(call.out ? [`  ${paint("dim", line(call.out))}`] : []),
      ]),
      ...(answer ? wrap(prose(answer), room, paint("green", "= "), "  ") : []),
    ];
  }

  private file({ path, added, removed, diff }: ChangedFile): Item {
    const { paint } = this;
    const counts = `${paint("green", `+${added}`)} ${paint("red", `-${removed}`)}`;
    const head = (room: number): string => {
      // The end of a path says the most.
      const parts = line(path).split("/");
      const shown = (from: number): string => `${from > 0 ? "…/" : ""}${parts.slice(from).join("/")}`;
      const from = parts.findIndex((_, index) => visibleWidth(shown(index)) < room - visibleWidth(counts));
      return spread(shown(from < 0 ? parts.length - 1 : from), counts, room);
    };
    const body = (): string[] => (diff ? this.diff(diff, path) : [paint("dim", "No lines of text changed.")]);
    return { key: rowKey("file", path), head, body };
  }

  private diff(diff: string, path: string): string[] {
    const { paint } = this;
    const lines = rawLines(diff);
    const code = lines.map((text) => (/^[ +]/.test(text) ? text.slice(1) : "")).join("\n");
    const coloured = this.options.theme.highlight(code, extname(path).slice(1));
    return lines.map((text, index) => {
      const [mark, rest] = [text.charAt(0), coloured[index] ?? ""];
      if (mark === "+") return rest === text.slice(1) ? paint("green", text) : paint("green", mark) + rest;
      return mark === "-" ? paint("red", text) : paint("dim", text);
    });
  }

  private work({ kind, id, label, state, elapsed, detail }: Background): Item {
    const { paint } = this;
    const clock = elapsed === null ? "" : ` ${paint("dim", this.clock(elapsed, state))}`;
    const head = (room: number): string =>
      spread(`${paint("dim", line(kind))} ${line(label)}`, paint(toneOf(state), line(state)) + clock, room);
    const body = (room: number): string[] => {
      const sub = this.snapshot.subs.find((one) => one.id === id);
      if (sub) return this.detail(sub, room);
      if (!detail) return [paint("dim", "No output.")];
      return kind === "shell" ? rawLines(detail).map((text) => paint("dim", text)) : wrap(prose(detail), room);
    };
    return { key: rowKey("bg", id), head, body };
  }

  private note({ at, text }: PaneSnapshot["notes"][number], isNewest: boolean): Item {
    const key = rowKey("note", at);
    const time = this.paint("dim", new Date(at * 1000).toTimeString().slice(0, 8));
    const isOpen = this.options.chosen?.get(key) ?? isNewest;
    const head = (): string => (isOpen ? time : `${time} ${line(text.replace(/\n.*/s, ""))}`);
    return { key, head, body: (room) => wrap(prose(text), room), startsOpen: isNewest };
  }

  /** In whole seconds, so that a line changes once a second. */
  private clock(seconds: number, state: string): string {
    const since = state === "running" ? Math.max(0, this.options.now / 1000 - this.snapshot.at) : 0;
    return formatDuration(Math.floor(seconds + since) * 1000);
  }

  private mark(state: string): string {
    const marks: Record<string, string> = { running: "▶", completed: "✓", waiting: "?", paused: "‖" };
    return this.paint(toneOf(state), Object.hasOwn(marks, state) ? String(marks[state]) : "✗");
  }

  private short(id: string): string {
    const own = `${this.snapshot.run?.id}/`;
    return line(id.startsWith(own) ? id.slice(own.length) : id);
  }
}

function toneOf(state: string): Tone {
  if (state === "running" || state === "active") return "cyan";
  if (state === "completed" || state === "exit 0") return "green";
  return state === "waiting" || state === "paused" ? "yellow" : state === "ended" ? "dim" : "red";
}

function line(text: string): string {
  return safeLine(text, MAX_LINE_LENGTH);
}

function prose(text: string): string {
  return safe(text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}…` : text).trimEnd();
}

function rawLines(text: string): string[] {
  return text.split(/\r?\n/).map((one) => safe(one.slice(0, MAX_LINE_LENGTH)));
}
