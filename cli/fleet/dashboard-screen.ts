import type { Outlast, RunView } from "../../lib/client/index.js";
import { hintLines } from "../app/hints.js";
import { RunScreen } from "../app/run-screen.js";
import { FRAME_MS } from "../render/screen.js";
import { PolledScreen } from "../tui/polled.js";
import { safe } from "../tui/text.js";
import { Theme } from "../tui/theme.js";

const ROWS_KEPT = 20;
/** For the answer, the totals and the next prompt. */
const ROWS_AFTER = 7;

/** A fleet's or a sweep's dashboard until it halts or the user leaves. Its last frame stays in the scrollback. */
export async function showDashboard(
  outlast: Outlast,
  run: RunView,
  themeName: string | undefined,
): Promise<{ run: RunView; isStopping: boolean }> {
  const theme = await Theme.named(themeName);
  const view = await RunScreen.of(outlast, theme, run, true);
  let [isStopping, failure] = [false, ""];
  const screen: PolledScreen = new PolledScreen({
    async refresh() {
      await view.refresh();
      if (view.follower.isIdle) screen.close();
    },
    render(width, height) {
      const hints = hintLines([...view.hints(), "q close the dashboard", "ctrl+c stop"], width, theme);
      const bottom = [...(failure ? [theme.paint("red", ` ${safe(failure)}`)] : []), ...hints];
      return [...view.render(width, height - bottom.length), ...bottom];
    },
    handle(input) {
      if (view.handle(input) || input.kind !== "key") return;
      isStopping = input.key === "ctrl+c";
      if (isStopping || input.key === "q") screen.close();
    },
    fail(message) {
      failure = message;
    },
  });
  view.follower.follow(run);
  await screen.show(FRAME_MS);
  await view.follower.close();

  const { columns, rows } = process.stdout;
  const height = Math.min(ROWS_KEPT, rows - ROWS_AFTER);
  process.stdout.write(`${view.dashboard(columns, height).slice(0, height).join("\n")}\n`);
  return { run: isStopping ? await outlast.runs.stop(run.id) : view.follower.run, isStopping };
}
