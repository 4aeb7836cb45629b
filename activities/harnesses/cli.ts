// What the headless CLIs share: each is a detached command that prints one JSON event to a line.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { harnessModel, ProviderError, parseHarnessModel, settingsFor, type ToolSchema, type Variables } from "#engine";
import { privateFolder } from "../../lib/system/home.js";
import { onPath } from "../../lib/system/programs.js";
import type { ServedTool } from "../tools/mcp/server/definition.js";
import type { Listener } from "../tools/mcp/server/listener.js";
import { environmentOfCli } from "./environment.js";
import { type CliFailure, toCliError } from "./failures.js";
import { type Harness, type HarnessTurn, type LoopReport, requireSuccess } from "./harness.js";
import { JsonLines } from "./json-lines.js";

const POLL_MS = 50;
/** How long a stopping CLI has to report its usage, and again to end its own commands. */
const GRACE_MS = 3000;
/** The same, for a CLI that was sent `TURN_OVER_TEXT` and so is sure to report. */
const LONG_GRACE_MS = 20_000;
const TURN_OVER_TEXT = "Your turn is over.";
/** A CLI tells its model of its own folder and rights, which would keep that from trying to edit. */
const WORKS_ELSEWHERE =
  "Your own working folder is empty and read-only, and is not the project. Do all the work with the tools of the MCP server outlast, which reach the project and ask the user where that is needed.";

/** The MCP server that serves Outlast's tools (the "lent" tools) to a CLI, and the variable that holds its token. */
export const MCP_SERVER = "outlast";
export const TOKEN_VARIABLE = "OUTLAST_SEAT_TOKEN";
/** How long a CLI is told to wait for a lent call. Outlast's own limits end the call sooner. */
export const CALL_TIMEOUT_MS = 3_600_000;
/** Created when a lent call has ended the turn. */
export const TURN_OVER_FILE = "over";

interface CliContext {
  /** The variables of the user's shell, without the credentials that the CLI does not sign in with. */
  env: Variables;
  /** The path of a file that lasts as long as the run. */
  path(name: string): string;
}

interface CliRequest extends CliContext, Pick<HarnessTurn, "access" | "agent" | "roots" | "confined"> {
  /** The CLI's name for it. Undefined selects the CLI's default. */
  model: string | undefined;
  /** In the CLI's words. */
  effort: string | undefined;
  /** Also passed on standard input. */
  prompt: string;
  /** The lent tools, and their address. */
  tools: readonly ToolSchema[];
  url: string;
  /** Writes a file, which may be a program, and gives its path. */
  file(name: string, content: string): string;
}

export type CliReport =
  | Exclude<LoopReport, { type: "retrying" }>
  /** The CLI will make the model call again by itself. */
  | { type: "retrying"; failure: CliFailure; delay_ms?: number }
  /** The last one wins. Undefined means that the CLI has recovered. */
  | { type: "failure"; failure: CliFailure | undefined };

interface EventReader<Event> {
  read(event: Event): CliReport[];
  /** New reports from the CLI's own files, where it keeps usage that it does not print. */
  readSideFiles?(hasEnded: boolean): CliReport[];
}

interface Cli<Event> extends Pick<Harness, "name" | "summary" | "install" | "metered" | "topEffort" | "hasAgents"> {
  /** By default, every kind. */
  access?: Harness["access"];
  /**
   * How it is ended at a lent call, with no further model call. By default the call gets no answer, and it is sent SIGTERM.
   * `kill` is for one that would ask its model about the broken call as it shuts down. `answer` is for one that reports
   * a reply's usage only after its calls, and whose plugin then blocks on `TURN_OVER_FILE`.
   */
  ending?: "kill" | "answer";
  /** The program is `name`, on the user's PATH. */
  invoke(request: CliRequest): { args: Array<string | false | undefined | string[]>; env?: Variables };
  reader(context: CliContext): EventReader<Event>;
}

export function cliHarness<Event>(cli: Cli<Event>): Harness {
  const { ending, invoke, reader, ...described } = cli;
  const { name } = described;
  return {
    access: ["write", "read", "lent"],
    ...described,
    reattaches: true,
    backends: { cli: (id) => harnessModel(name, id) },
    isInstalled: (variables) => onPath(name, variables) !== undefined,
    run: (turn) => new CliTurn(cli, turn).run(),
  };
}

class CliTurn<Event> {
  private readonly context: CliContext;
  private readonly events: JsonLines<Event>;
  private readonly reader: EventReader<Event>;
  private failure: Error | undefined;
  /** A reply has begun, and neither its usage nor a retry has been reported. */
  private isReplying = false;
  /** Lent calls that have been given no result. */
  private unanswered = 0;
  /** A model call may have been made whose usage has not been reported. */
  private isUsagePending = true;
  /** The CLI prints events late, so more usage may come until it has echoed `TURN_OVER_TEXT`. */
  private printsLate: boolean;

  constructor(
    private readonly cli: Cli<Event>,
    private readonly turn: HarnessTurn,
  ) {
    const env = environmentOfCli(cli.name, turn);
    this.context = { env, path: (name) => turn.command.path(join("files", name)) };
    this.events = new JsonLines(turn.command.path("events"));
    this.reader = cli.reader(this.context);
    this.printsLate = cli.ending === "answer";
  }

  async run(): Promise<void> {
    const { command, signal, stop, access } = this.turn;
    const isStarting = command.isStartable && !signal.aborted;
    const listener = isStarting && access === "lent" ? await this.serve() : undefined;
    try {
      if (isStarting) await this.start(listener);
      await this.followWhile(() => !signal.aborted);
      if (stop.aborted) await this.end();
      const outcome = command.outcome();
      await this.catchUp(outcome !== undefined);
      if (this.failure instanceof ProviderError && this.isReplying) this.failure.hints.brokeOff = true;
      if (outcome && !signal.aborted) requireSuccess(outcome, `${command.output()}${this.events.rest}`, this.failure);
    } finally {
      await listener?.close();
    }
  }

  private async start(listener: Listener | undefined): Promise<void> {
    const { cli, turn, context } = this;
    const { command, access, confined, tools } = turn;
    const roots = access === "lent" ? [] : turn.roots;
    privateFolder(context.path(""));
    // With lent tools it works in an empty folder, so it finds no project's instructions, hooks or servers.
    // It is always the same one, because opencode fails once a folder that it has worked in is removed under it.
    const cwd = roots[0] ?? privateFolder(turn.home.state, "empty");
    const prompt = [access === "lent" && turn.roots.length > 0 && WORKS_ELSEWHERE, turn.system, turn.prompt]
      .filter(Boolean)
      .join("\n\n");
    const { args, env } = cli.invoke({
      ...context,
      access,
      roots,
      confined,
      prompt,
      tools,
      agent: turn.agent,
      url: listener?.url ?? "",
      model: parseHarnessModel(turn.model)?.id,
      effort: settingsFor(turn.model, turn.settings, cli.topEffort).effort,
      file(name, content) {
        writeFileSync(context.path(name), content, { mode: 0o700 });
        return context.path(name);
      },
    });
    const words = args.flat().filter((word) => typeof word === "string");
    await command.start({
      // The runner keeps only the two ends of a long output, and every event is needed.
      argv: ["/bin/sh", "-c", 'exec "$@" >"$0"', command.path("events"), cli.name, ...words],
      cwd,
      stdin: prompt,
      env: { ...context.env, PWD: cwd, ...env, [TOKEN_VARIABLE]: listener?.token },
      graceMs: cli.ending === "kill" && access === "lent" ? 0 : GRACE_MS,
      spawnsGroups: access !== "lent",
    });
  }

  private async serve(): Promise<Listener> {
    const [{ listen }, { TOOLS }] = await Promise.all([
      import("../tools/mcp/server/listener.js"),
      import("../tools/index.js"),
    ]);
    const tools = this.turn.tools.map(
      (schema): ServedTool => ({
        // The run checks the arguments. One that is not built in may do anything.
        ...(TOOLS.find(({ name }) => name === schema.name) ?? { effect: "command", input: z.object({}) }),
        ...schema,
        call: (args) => this.answer(schema.name, args),
      }),
    );
    return listen({ tools });
  }

  private readonly answer: HarnessTurn["call"] = async (name, args) => {
    this.unanswered++;
    try {
      await this.catchUp();
      const result = await this.turn.call(name, args);
      this.unanswered--;
      this.isUsagePending = true;
      return result;
    } catch {
      // The turn is over. Any answer would have the CLI call its model again.
      if (this.cli.ending !== "answer") return new Promise<never>(() => undefined);
      writeFileSync(this.context.path(TURN_OVER_FILE), "");
      return { text: TURN_OVER_TEXT, error: false };
    }
  };

  /** Waits for the usage of the reply that made the last call, since the provider charges for it. */
  private async end(): Promise<void> {
    const deadline = Date.now() + (this.printsLate ? LONG_GRACE_MS : GRACE_MS);
    const awaitsUsage = (): boolean =>
      this.cli.metered && this.unanswered > 0 && (this.isUsagePending || this.printsLate);
    await this.followWhile(() => awaitsUsage() && Date.now() < deadline);
    await this.turn.command.stop();
  }

  private async followWhile(isWanted: () => boolean): Promise<void> {
    while (isWanted() && !this.turn.command.outcome()) await sleep(POLL_MS).then(() => this.catchUp());
  }

  private async catchUp(hasEnded = false): Promise<void> {
    const { cli, events, reader, turn } = this;
    const printed = events.readNew().flatMap((event) => reader.read(event));
    const reports = [...printed, ...(reader.readSideFiles?.(hasEnded) ?? [])];
    const reported: Array<Promise<void>> = [];
    for (const report of reports) {
      if (report.type === "failure") this.failure = report.failure && toCliError(cli.name, report.failure, turn.redact);
      else if (report.type !== "retrying") reported.push(turn.report(report));
      if (report.type === "replying") [this.isUsagePending, this.isReplying] = [true, true];
      if (report.type === "usage" || report.type === "retrying") this.isReplying = false;
      if (report.type === "usage") this.isUsagePending = false;
      if (report.type === "result" && report.text.includes(TURN_OVER_TEXT))
        [this.printsLate, this.isUsagePending] = [false, true];
    }
    // Only a retry that is the last event is still in progress. Most that a new worker reads are over.
    const last = printed.at(-1);
    if (last?.type === "retrying" && !hasEnded) {
      const error = toCliError(cli.name, { ...last.failure, isRetrying: true }, turn.redact);
      const delay_ms = Math.max(0, Math.ceil(last.delay_ms ?? 0));
      if (error instanceof ProviderError) reported.push(turn.report({ type: "retrying", error, delay_ms }));
    }
    await Promise.all(reported);
  }
}
