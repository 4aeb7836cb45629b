import { Flags } from "@oclif/core";
import { renderUnicodeCompact } from "uqr";
import { OutlastError, SERVE_TOKEN, UsageError } from "#engine";
import { replaceToken, serverAddress } from "../../lib/system/server-files.js";
import { OutlastCommand } from "../command.js";
import { Address } from "../serve/address.js";
import { serveFlags } from "../serve/flags.js";
import { fixedToken, tokenSource } from "../serve/token.js";

const EXIT_WITHIN_MS = 1000;

export default class Serve extends OutlastCommand {
  static override summary = "Serve the inbox, the runs and an HTTP API, for a browser or a phone.";
  static override description =
    "Whoever has the link can run commands as you. OUTLAST_SERVE_TOKEN fixes its token, which is otherwise made once and kept.";
  static override examples = [
    "outlast serve",
    "outlast serve --root ~/src --url https://laptop.example.ts.net",
    "outlast serve --link --new-token",
  ];
  static override flags = {
    ...serveFlags,
    link: Flags.boolean({
      description: "Only print the link to the server that was last started.",
      exclusive: Object.keys(serveFlags),
    }),
    "new-token": Flags.boolean({ description: "Replace the token, which signs out every browser at once." }),
    quiet: Flags.boolean({ description: "Print no token, as for a log.", exclusive: ["link", "json"] }),
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Serve);
    const address = new Address(flags);
    const session = this.newSession();
    const token = tokenSource(session, address);
    if (flags["new-token"]) {
      if (fixedToken(session)) throw new UsageError("OUTLAST_SERVE_TOKEN fixes the token. Change or unset it.");
      replaceToken(session.home);
    }
    if (flags.link) {
      const url = serverAddress(session.home);
      if (!url) throw new OutlastError("No server has been started yet. Run `outlast serve`.");
      return this.printLink(url, token());
    }

    const [{ Scope }, { startServer }] = await Promise.all([
      import("../operations/index.js"),
      import("../serve/server.js"),
    ]);
    // Among a run's settings the token is masked wherever it turns up. No program that this process starts inherits it.
    const env = { ...this.variables, [SERVE_TOKEN]: token() };
    delete process.env[SERVE_TOKEN];
    const scope = Scope.inPerson({ env, runs: { roots: flags.root }, onNotice: session.notice });
    const ended = new Promise((resolve) => {
      for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, resolve);
    });
    try {
      const { url, direct, close } = await startServer(scope, address, token);
      this.notice(`Listening on ${direct}. Runs start inside ${scope.spec.roots.join(", ")}.`);
      if (!flags.quiet) this.printLink(url, token());
      await ended;
      await close();
    } finally {
      // An operation that still waits for a run would keep the process alive. The run carries on.
      setTimeout(() => process.exit(), EXIT_WITHIN_MS).unref();
      await scope.close();
    }
  }

  private printLink(url: string, token: string): void {
    const link = `${url}/?token=${encodeURIComponent(token)}`;
    if (this.jsonEnabled()) return void process.stdout.write(`${JSON.stringify({ url, token, link })}\n`);
    // White on black whatever the theme, since not every camera reads an inverted code.
    const rows = process.stdout.isTTY ? renderUnicodeCompact(link, { border: 2 }).split("\n") : [];
    this.log([...rows.map((row) => `\x1b[97;40m${row}\x1b[0m`), link].join("\n"));
  }
}
