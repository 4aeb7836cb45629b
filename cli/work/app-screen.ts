import { isActive } from "#engine";
import type { Update } from "../../lib/client/index.js";
import { RunScreen } from "../app/run-screen.js";
import { boardLines, nextSteps } from "./board.js";
import { joinBlocks } from "./layout.js";

export class WorkAppScreen extends RunScreen {
  /** It is read for its board, which is at the end. */
  override readonly isReplayed = false;

  override dashboard(width: number, height: number): string[] {
    const layout = { width: width - 2, paint: this.theme.paint };
    return boardLines(this.follower.run, layout, height).map((line) => ` ${line}`);
  }

  protected override foldOwn({ run, events, ...rest }: Update): void {
    // The board takes the place of the answer.
    super.foldOwn({ ...rest, run: { ...run, answer: null }, events });
    if (isActive(run)) return;
    this.blocks.add({
      kind: "custom",
      text: "",
      draw: (width, { paint }) =>
        joinBlocks([boardLines(run, { width, paint }), ...nextSteps(run, { width, paint })]).split("\n"),
    });
  }
}
