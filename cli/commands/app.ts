import { UsageError } from "../../lib/client/index.js";
import type { App } from "../app/app.js";
import { OutlastCommand } from "../command.js";
import { themeFlag } from "../flags/run.js";
import { hasTerminal } from "../render/text.js";

export default class AppCommand extends OutlastCommand {
  static override summary = "See what needs you, browse and merge runs, and set up fleets, on one full screen.";
  static override description = "The keys 1 to 6 turn its pages. Closing it stops no run.";
  static override examples = ["outlast app"];
  static override enableJsonFlag = false;
  static override flags = { theme: themeFlag };

  private app: App | undefined;

  async run(): Promise<void> {
    const { flags } = await this.parse(AppCommand);
    if (!hasTerminal())
      throw new UsageError("The app needs a terminal. Use `outlast ls` or `outlast fleet` in a script.");
    const [{ App }, { Theme }] = await Promise.all([import("../app/app.js"), import("../tui/theme.js")]);
    const session = this.newSession();
    this.app = new App(this.outlast, session, await Theme.named(flags.theme || this.setting("OUTLAST_THEME")));
    const left = await this.app.show().finally(() => session.close());
    this.app = undefined;
    if (left) this.notice(`Run ${left.id} carries on. \`outlast attach ${left.id}\` comes back to it.`);
  }

  protected override progress(line: string, stop?: () => void): void {
    this.app?.progress.update(line, stop);
  }

  protected override notice(text: string): void {
    if (this.app) this.app.say(text);
    else super.notice(text);
  }
}
