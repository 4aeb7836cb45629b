import { isActive, type RunView } from "#engine";
import type { Update } from "../../lib/client/follow.js";
import type { SweepView } from "../../lib/kinds/sweep/model.js";
import { RunScreen } from "../app/run-screen.js";
import type { PaneSnapshot } from "../pane/snapshot.js";
import { wrap } from "../tui/text.js";
import { progressLine, sweepNotes, sweepTables } from "./wording.js";

export class SweepAppScreen extends RunScreen {
  /** It is read for its table, which is at the end. */
  override readonly isReplayed = false;

  protected override foldOwn(update: Update): void {
    super.foldOwn({ ...update, events: update.events.filter(({ type }) => type !== "spawned") });
    const sweep = update.run as RunView & SweepView;
    if (isActive(sweep)) return;
    this.blocks.add({
      kind: "custom",
      text: "",
      // The tables are cut at the edge, which keeps their columns, and the notes wrap.
      draw: (width, { paint }) => [
        ...sweepTables(sweep, paint).split("\n"),
        "",
        ...wrap(sweepNotes(sweep, paint), width),
      ],
    });
  }

  /** It has more fleets than the screen has rows, and the newest are the active ones. */
  protected override async readNow(): Promise<PaneSnapshot | undefined> {
    const now = await super.readNow();
    return now && { ...now, subs: now.subs.toReversed() };
  }

  protected override working(run: RunView): string[] {
    return [progressLine(run)];
  }
}
