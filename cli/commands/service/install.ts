import { join } from "node:path";
import { Flags, type Interfaces } from "@oclif/core";
import { SERVE_TOKEN, UsageError } from "#engine";
import { LOGIN_SCHEDULERS } from "../../../lib/client/autostart/index.js";
import type { Installation } from "../../../lib/client/index.js";
import { Session } from "../../../lib/client/session.js";
import { OutlastCommand } from "../../command.js";
import { Address } from "../../serve/address.js";
import { serveFlags } from "../../serve/flags.js";
import { fixedToken, tokenSource } from "../../serve/token.js";

export default class Install extends OutlastCommand {
  static override summary = "Start the service at each login, so that runs and schedules carry on after a reboot.";
  static override examples = ["outlast service install", "outlast service install --serve --root ~/src"];
  static override flags = {
    with: Flags.option({ options: LOGIN_SCHEDULERS, description: "The service manager. By default, this system's." })(),
    serve: Flags.boolean({ description: "Also keep `outlast serve` running from now on, with the flags below." }),
    ...serveFlags,
  };

  async run(): Promise<Installation & { server?: Installation }> {
    const { flags } = await this.parse(Install);
    const stray = Object.keys(serveFlags).find((name) => name in flags);
    if (stray && !flags.serve) throw new UsageError(`--${stray} goes with --serve.`);
    const serverArgs = flags.serve && (await this.serverArgs(flags));

    const done = await this.outlast.autostart.installService(flags.with);
    this.log(`Installed ${done.entry}. The service will start at each login.`);
    if (!serverArgs) return done;
    const server = await this.outlast.autostart.installServer(serverArgs, flags.with);
    const log = join(this.newSession().home.state, "serve-last.log");
    this.log(`Installed ${server.entry}. \`outlast serve --link\` prints the server's link, and its log is ${log}.`);
    return { ...done, server };
  }

  /** What the server would refuse is refused now, while somebody is there to read why. */
  private async serverArgs(flags: Interfaces.InferredFlags<typeof serveFlags>): Promise<string[]> {
    const session = this.newSession();
    const installed = new Session(session.cwd, { ...this.variables, [SERVE_TOKEN]: undefined }, session.notice);
    if (fixedToken(session) !== fixedToken(installed))
      throw new UsageError(
        `An installed server cannot see this shell's ${SERVE_TOKEN}. Unset it, or put it in ${join(session.home.config, ".env")}.`,
      );
    tokenSource(session, new Address(flags));

    const { Scope } = await import("../../operations/index.js");
    const scope = Scope.inPerson({ env: this.variables, runs: { roots: flags.root }, onNotice: session.notice });
    await scope.close();
    return [
      ...scope.spec.roots.map((root) => `--root=${root}`),
      ...(["port", "host", "url"] as const).flatMap((name) => (name in flags ? `--${name}=${flags[name]}` : [])),
      ...(flags["allow-http"] ? ["--allow-http"] : []),
    ];
  }
}
