import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Icon, type IconName } from "./icon.js";

type Look = [icon: IconName, tone: "good" | "busy" | "warn" | "bad" | "quiet", name?: string];

/** Of runs, tasks, calls, a plan's items and schedules. */
const LOOKS: Record<string, Look> = {
  running: ["spinner", "busy"],
  working: ["spinner", "busy"],
  active: ["spinner", "busy"],
  waiting: ["question", "warn", "needs you"],
  held: ["question", "warn"],
  paused: ["pause", "warn"],
  limit: ["alert", "warn", "at a limit"],
  stopped: ["stop", "quiet"],
  failed: ["cross", "bad"],
  completed: ["done", "good"],
  landed: ["done", "good"],
  done: ["check", "good"],
  scheduled: ["clock", "good"],
  news: ["flag", "warn"],
  cancelled: ["cross", "quiet"],
};

/** With `brief`, only a screen reader gets the word. */
export function Status({ of, brief }: { of: string; brief?: boolean }): JSX.Element {
  const [icon, tone, name = of] = LOOKS[of] ?? ["circle", "quiet"];
  return (
    <span class={`status ${tone}`}>
      <Icon name={icon} />
      <span class={brief ? "unseen" : undefined}>{name}</span>
    </span>
  );
}

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

export function Time({ at }: { at: string }): JSX.Element {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 30_000);
    return () => clearInterval(timer);
  }, []);
  const ms = Date.parse(at) - Date.now();
  const unit = UNITS.find(([, length]) => Math.abs(ms) >= length);
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {unit ? relative.format(Math.trunc(ms / unit[1]), unit[0]) : ms > 0 ? "in a moment" : "just now"}
    </time>
  );
}

export function Folder({ path }: { path: string }): JSX.Element {
  return <span title={path}>{path.split("/").at(-1) || path}</span>;
}
