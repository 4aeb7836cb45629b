import { basename } from "node:path";
import { formatCost, formatDuration, type Plan, plural, type Todo } from "#engine";
import type { RunView } from "../../lib/client/index.js";
import { screensOf } from "../kinds.js";
import { spinner } from "../render/screen.js";
import { callLabel } from "../render/text.js";
import { approvalQuestion } from "../tui/approval.js";
import { TODO_MARKS } from "../tui/block-lines.js";
import { brief, cut, safe, safeLine, spread, visibleWidth } from "../tui/text.js";
import type { Theme } from "../tui/theme.js";
import type { Chat } from "./chat.js";
import { shortModel } from "./greetings.js";

const FULL_CONTEXT = 0.8;

/** Everything beneath the transcript. */
export function footer(chat: Chat, width: number, height: number): string[] {
  const { theme, composer, attachments, approvals } = chat;
  const room = width - 2;
  const plan = approvals.question ? undefined : shownPlan(chat);
  const files = attachments.paths.map((path, index) => `${index + 1} ${safeLine(basename(path), 40)}`);
  const above = [
    ...(plan ? ["", ...planLines(plan, room, Math.floor(height / 4), theme)] : []),
    "",
    ...(approvals.question ? question(chat, room) : activity(chat, room)),
    ...(files.length > 0 ? [theme.paint("dim", `With your next message: ${files.join(" · ")}`)] : []),
  ];
  const prompt = theme.paint(approvals.question ? "yellow" : "cyan", chat.mode.prompt);
  const editor = composer.render(width, prompt, placeholder(chat));
  return [...above.map((line) => ` ${line}`), ...editor, ...(composer.isCompleting ? [] : [` ${status(chat, room)}`])];
}

export function shownPlan({ showsPlan, conversation: { latest, open } }: Chat): Plan | undefined {
  return (showsPlan ?? open?.plan?.items.some(isLeft)) ? (latest?.plan ?? undefined) : undefined;
}

/** If the plan is too long, the items around the first that is left to do. */
export function planLines({ title, items }: Plan, width: number, most: number, { paint }: Theme): string[] {
  const first = Math.max(0, Math.min(items.findIndex(isLeft) - 1, items.length - most));
  const done = items.filter(({ status }) => status === "done").length;
  const lines = items.slice(first, first + most).map(({ id, text, status, note }) => {
    const line = cut(` ${TODO_MARKS[status][1]} ${id}. ${safeLine(note ? `${text} (${note})` : text, 400)}`, width);
    return status === "pending" ? line : paint(status === "active" ? "cyan" : "dim", line);
  });
  return [
    `${paint("bold", safeLine(title, width - 12) || "Plan")} ${paint("dim", `${done} of ${items.length}`)}`,
    ...lines,
  ];
}

function isLeft({ status }: Todo): boolean {
  return status === "pending" || status === "active";
}

function placeholder(chat: Chat): string {
  const { question, wantsNote, wantsText } = chat.approvals;
  if (!question) return chat.mode.placeholder(chat);
  if (wantsText) return "Type your answer";
  return wantsNote ? "A note to approve with" : "Or type a reason to refuse";
}

function question({ approvals, theme: { paint }, transcript, blocks }: Chat, width: number): string[] {
  const { question, waiting, isBehindDraft } = approvals;
  if (!question) return [];
  const isCut = !transcript.showsStartOf(blocks.length - blocks.transient.length);
  const aside = [transcript.isAtEnd ? isCut && "↑ more: pgup" : "↓ more: esc", waiting > 1 && `1 of ${waiting}`]
    .filter(Boolean)
    .join(" · ");
  const choices = (...pairs: string[]): string =>
    pairs
      .map((pair) => pair.replace(/^(\S+) (.*)/, (_, key, rest) => `${paint("bold", key)} ${paint("dim", rest)}`))
      .join("  ");
  const keys = isBehindDraft
    ? [paint("dim", "Send or clear your message first (ctrl+u)"), paint("dim", "Send or clear your message first")]
    : approvals.wantsText
      ? [choices("enter answers", "esc stops the run")]
      : approvals.savable
        ? [
            choices("y yes", "n no", "p always allow this command in this project", "a all from now on", "ctrl+y note"),
            choices("y yes", "n no", "p always, in this project", "a all from now on", "ctrl+y note"),
            choices("y yes", "n no", "p always here", "a all"),
          ]
        : [
            choices("y yes", "n no", "a all from now on", "ctrl+y yes, with a note"),
            choices("y yes", "n no", "a all", "ctrl+y note"),
          ];
  return [
    spread(approvalQuestion(question, paint), aside && paint("yellow", aside), width),
    `  ${firstFitting(keys, width - 2)}`,
  ];
}

function activity(chat: Chat, width: number): string[] {
  const { conversation, entered, working, theme } = chat;
  const line = (doing: string, ...facts: string[]): string => {
    const rest = theme.paint("dim", ` · ${firstFitting([facts.join(" · "), facts[0] ?? ""], width / 2)}`);
    const head = cut(`${theme.paint("cyan", spinner())} ${doing}`, width - visibleWidth(rest));
    return facts.length > 0 ? head + rest : head;
  };
  const own = chat.shell.running;
  const stops = chat.transcript.isAtEnd ? "esc stops" : "ctrl+c stops";
  const lines = working.map((run) => {
    const time = formatDuration(
      Math.floor((screensOf(run).callsModel ? conversation.activeMs : run.active_ms) / 1000) * 1000,
    );
    return line(doingOf(chat, run), time, ...(own ? [] : [stops]));
  });
  if (own) {
    const time = formatDuration(Math.floor((Date.now() - own.since) / 1000) * 1000);
    lines.push(line(`$ ${safeLine(own.command, 200)}`, time, stops));
  }
  if (chat.progress.line) lines.push(line(safe(chat.progress.line), stops));
  if (lines.length > 0 || entered.length === 0) return lines;
  if (chat.stopping) return [line("Stopping")];
  return [line(chat.outlast.service.status().running ? "Working" : "Starting the service")];
}

function doingOf({ blocks, stopping, service }: Chat, run: RunView): string {
  if (run.id === stopping) return "Stopping";
  if (service.isDown) return "Waiting for the service to restart";
  if (run.agents) return `A fleet of ${plural(run.agents.length, "agent")}`;
  if (blocks.doing) return safe(callLabel(blocks.doing.part));
  return blocks.isStreaming ? "Writing" : "Thinking";
}

function status(chat: Chat, width: number): string {
  const { conversation, browser, transcript, composer, hint } = chat;
  const { paint } = chat.theme;
  if (browser.searching) {
    const [line = ""] = browser.searching.input.render(width);
    return `${browser.searching.direction > 0 ? "/" : "?"}${line.slice(1)}`;
  }
  if (hint) return paint("yellow", safe(hint));
  if (chat.shellLine(composer.text.trim()) !== undefined)
    return paint(
      "yellow",
      firstFitting(["Enter runs this in your own shell, outside the sandbox", "Runs in your shell"], width),
    );
  if (browser.isOn) {
    const keys = [
      "↑↓ move · enter fold · / ? search · n next · y copy · esc back",
      "enter fold · / find · y copy · esc",
    ];
    return paint("cyan", firstFitting(keys, width));
  }

  const { spec, latest, usage } = conversation;
  const { tokens = 0, window } = conversation.turns.findLast(({ steps }) => steps > 0)?.context ?? {};
  const share = window ? tokens / window : 0;
  const percent = `${Math.ceil(share * 100)}%`;
  const context = (text: string): string => paint(share > FULL_CONTEXT ? "yellow" : "dim", text);
  const cost = latest && usage.cost_usd === null ? "$?" : formatCost(usage.cost_usd ?? 0);
  const model = safe(spec ? shortModel(spec.model) : "no model");
  const mode = spec?.approve ?? "ask";
  const approve = (text: string): string => paint(mode === "ask" ? "dim" : "yellow", text);
  const more = transcript.isAtEnd ? "" : paint("cyan", "↓ more · esc");
  const join = (...parts: string[]): string => parts.filter(Boolean).join(paint("dim", " · "));
  const planning = (text: string): string => (conversation.isPlanning ? paint("cyan", text) : "");
  const wide = join(
    more,
    planning("plan mode: reads only") || approve(`approve ${mode}`),
    context(window ? `context ${percent} of ${brief(window)}` : "context 0%"),
    paint("dim", cost),
  );
  const narrow = more
    ? join(more, planning("plan"))
    : join(planning("plan mode") || approve(mode), context(percent), paint("dim", cost));
  const right = firstFitting([wide, narrow], width - model.length - 2);
  const isShort = model.length + visibleWidth(right) >= width;
  return spread(paint("dim", isShort ? model.replace(/^.*\//, "") : model), right, width);
}

/** The first wording that fits, or else the last. */
function firstFitting(wordings: readonly string[], width: number): string {
  return wordings.find((wording) => visibleWidth(wording) <= width) ?? wordings.at(-1) ?? "";
}
