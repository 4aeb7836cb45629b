import type { EventType, Journaled } from "#engine";
import type { Outlast, RunTree, RunView } from "../lib/client/index.js";
import type { RunScreen } from "./app/run-screen.js";
import type { Screen, ScreenOptions } from "./render/screen.js";
import type { Paint } from "./render/text.js";
import type { LaneEntry } from "./report/timeline.js";

/** Where a kind's screens differ from the plain ones. Every command loads this, so a screen is imported on demand. */
export interface KindScreens {
  /** It calls a model itself: its steps and tool calls are its own, and its journal is a conversation. */
  callsModel?: true;
  /** What is typed while it works is sent to it. */
  takesMessages?: true;
  /** With no terminal, what needs approval waits for a person, and is not refused. */
  keepsApprovals?: true;
  /** The screen that follows it in the scrollback. */
  screen?(): Promise<new (out: NodeJS.WriteStream, options: ScreenOptions) => Screen>;
  /** Whether that screen must be given the events of the whole tree. */
  needsTree?(options: ScreenOptions): boolean;
  /** The screen that follows it in the app. */
  appScreen?(): Promise<typeof RunScreen>;
  /** The first of its figures, such as "3 steps". */
  size?(run: RunView): string | undefined;
  /** Its task, in a list of runs. */
  title?(run: RunView): string;
  /** How far it has come, in the same list. */
  progress?(run: RunView): string;
  /** All of `show`, in place of the plain sheet. */
  sheet?(outlast: Outlast, run: RunTree, out: NodeJS.WriteStream): Promise<string>;
  /** The first rows of `show`. */
  facts?(run: RunTree): string[][];
  /** The runs under it in `show`, in place of a tree. */
  children?(run: RunTree, stateOf: (child: RunTree) => string): string;
  /** Its result, where that is a table and not an answer. */
  table?(run: RunView, paint: Paint): string;
  exitCode?(run: RunView): number | undefined;
  /** The files of its report, by name. */
  report?(outlast: Outlast, run: RunView): Promise<Record<string, string>>;
}

/** How the shared screens display a kind's own event. */
export interface EventDisplay {
  /** A dim line in a transcript. */
  aside?: string;
  /** What the now pane says that the run is doing. */
  status?: string;
  /** A moment on a report's timeline, by default in the run's own lane. */
  mark?: Pick<LaneEntry, "kind" | "detail"> & { lane?: string };
}

/** `null` for an event that only its kind's own screens show, if any do. */
export type EventScreens<Type extends EventType> = { [T in Type]: ((event: Journaled<T>) => EventDisplay) | null };
