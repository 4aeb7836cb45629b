import { createInterface } from "node:readline";
import { plural, printable } from "#engine";
import { type AskOptions, type Outlast, OutlastError, type RunView, UsageError } from "../../lib/client/index.js";
import { type AttachOptions, attach } from "../attach.js";

const HELP = `Type a question about the run, or:
  /new TASK     start the same agents on another task
  /rerun TEXT   start this task again, with its answer and your clarification
  /to AGENT     choose who answers: an agent's id or a model
  /agents       list who can answer
  /forget       forget the questions so far
  /help         show this
  /quit         leave, as Ctrl-D does`;

interface PromptOptions {
  ask?: AskOptions;
  /** How the runs that `/new` and `/rerun` start are shown. */
  view?: AttachOptions;
  /** Called with each such run once it has started. */
  onStart?(run: RunView): void;
  /** Used instead of stderr. `help` lists the screen's own commands. */
  screen?: { say(text: string): void; show(run: RunView, isQuestion: boolean): Promise<void>; help: string };
}

/** The `›` prompt. Without a terminal, each line of stdin is taken as typed. */
export class FollowUpPrompt {
  private to: string | undefined;
  private failed = false;

  constructor(
    private readonly outlast: Outlast,
    private run: string,
    private readonly options: PromptOptions = {},
  ) {
    this.to = options.ask?.to;
  }

  /** Until the user leaves. Returns whether every line went well. */
  async converse(): Promise<boolean> {
    const { exitCode } = process;
    const earlier = (await this.outlast.followUps.list(this.run)).length;
    const going = earlier > 0 ? `, after ${plural(earlier, "earlier question")}` : "";
    say(`Ask about run ${this.run}${going}. ${await this.whoAnswers()} /help lists the commands.`);
    for await (const line of process.stdin.isTTY ? typedLines() : pipedLines()) {
      if (/^\/(quit|exit)$/.test(line.trim())) break;
      if (line.trim()) await this.handleLine(line.trim()).catch((error: unknown) => this.report(error));
    }
    process.exitCode = exitCode;
    return !this.failed;
  }

  async handleLine(line: string): Promise<void> {
    const { followUps } = this.outlast;
    const { screen } = this.options;
    const tell = screen?.say ?? say;
    // A path such as /etc/hosts may begin a question.
    const [, command, text = ""] = /^\/([a-z]+)(?:\s+(.*))?$/is.exec(line) ?? [];
    switch (command?.toLowerCase()) {
      case undefined:
        return this.show(await followUps.ask(this.run, line, { ...this.options.ask, to: this.to }));
      case "new":
        return this.moveTo(await followUps.startAnother(this.run, text));
      case "rerun":
        return this.moveTo(await followUps.rerun(this.run, text));
      case "to":
        await followUps.respondent(this.run, text || undefined);
        this.to = text || undefined;
        return tell(await this.whoAnswers());
      case "agents":
        for (const { agent, model } of await followUps.agents(this.run)) tell(`  ${agent ?? "-"}  ${model}`);
        return tell(await this.whoAnswers());
      case "forget":
        await followUps.forget(this.run);
        return tell("The questions so far are forgotten. The run itself is still remembered.");
      case "help":
        return tell(screen ? `${HELP}\n${screen.help}` : HELP);
      default:
        throw new UsageError(`There is no command /${command}. /help lists the commands.`);
    }
  }

  private async whoAnswers(): Promise<string> {
    const { agent, model } = await this.outlast.followUps.respondent(this.run, this.to);
    return `${agent ? `${agent} (${model})` : model} answers.`;
  }

  private moveTo(run: RunView): Promise<void> {
    this.run = run.id;
    this.options.onStart?.(run);
    return this.show(run, this.options.view);
  }

  private async show(run: RunView, view?: AttachOptions): Promise<void> {
    if (this.options.screen) return this.options.screen.show(run, run.id !== this.run);
    const { status } = await attach(this.outlast, run, { skipTask: true, ...view });
    this.failed ||= status !== "completed";
  }

  private report(error: unknown): void {
    if (!(error instanceof OutlastError)) throw error;
    this.failed = true;
    say(error.message);
  }
}

function say(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

async function* pipedLines(): AsyncGenerator<string> {
  yield* createInterface({ input: process.stdin, crlfDelay: Infinity });
}

/** The terminal is released between lines, so that Ctrl-C and approvals reach the run that a line started. */
async function* typedLines(): AsyncGenerator<string> {
  const history: string[] = [];
  for (;;) {
    const reader = createInterface({ input: process.stdin, output: process.stderr, prompt: "› ", history });
    const pasted: string[] = [];
    await new Promise((resolve) => {
      // The lines of a paste arrive together, and are one question.
      reader.on("line", (line) => pasted.push(line) === 1 && setImmediate(() => reader.close()));
      reader.once("close", resolve).prompt();
    });
    if (pasted.length === 0) return say("");
    yield [...pasted, reader.line].join("\n");
  }
}
