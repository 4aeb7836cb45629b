// Runs in an extension's process. Nothing has type-checked the extension, so all that it registers is checked here.
import { dirname, resolve } from "node:path";
import { z } from "zod";
import type { HarnessAction } from "#engine";
import {
  argumentsFor,
  callSchema,
  harnessSchema,
  MAX_DESCRIPTION_LENGTH,
  NAME_RULE,
  oneLine,
  parametersOf,
  parseArgument,
  reportSchema,
  SKILL_NAME,
} from "#engine";
import type { Agent, ExtensionTool, Registry } from "./api.js";
import type { ExtensionRequest, HookName, Manifest } from "./protocol.js";

type Callback = (agent: Agent, ...args: unknown[]) => unknown;

const callback = z.custom<Callback>((value) => typeof value === "function", "must be a function");
const text = z.string().trim().min(1);
const hookName = z.enum(["before_turn", "after_turn", "before_tool", "after_tool", "compact", "approval"]);
const toolSchema = z.strictObject({
  name: z.string().regex(/^[a-zA-Z][\w-]{0,63}$/, "must be at most 64 letters, digits, dashes and underscores"),
  description: text.max(2000),
  input: z.instanceof(z.ZodObject, { error: "must be a z.object(…)" }).optional(),
  effect: z.enum(["read", "external"]).optional(),
  preview: callback.optional(),
  run: callback,
});
const commandSchema = z.object({
  name: z.string().regex(/^[a-z][\w-]*$/, "must be a lowercase word, with no slash"),
  run: callback,
  help: z.string().default(""),
});
const skillSchema = z.strictObject({
  name: z.string().regex(SKILL_NAME, NAME_RULE),
  description: text.max(MAX_DESCRIPTION_LENGTH),
  instructions: text,
});

export class Registrations {
  readonly manifest: Manifest = {
    tools: [],
    commands: [],
    skills: [],
    strategies: [],
    harnesses: [],
    hooks: [],
    policy: false,
  };
  private readonly tools = new Map<string, ExtensionTool & { input: z.ZodObject }>();
  private readonly commands = new Map<string, Callback>();
  private readonly harnesses = new Map<string, z.output<typeof harnessSchema>["run"]>();
  private readonly hooks: Array<{ event: HookName; hook: Callback }> = [];
  private policy: Callback | undefined;

  constructor(private readonly path: string) {}

  readonly reg: Registry = {
    tool: (tool) => {
      const { name, description, input = z.object({}), effect = "external" } = validate("tool", toolSchema, tool);
      this.tools.set(name, { ...tool, input });
      this.manifest.tools.push({ name, description, effect, parameters: parametersOf(input) });
    },
    command: (typed, callback, options) => {
      const { name, run, help } = validate("command", commandSchema, { ...options, name: typed, run: callback });
      this.commands.set(name, run);
      this.manifest.commands.push({ name, help: oneLine(help, 100) });
    },
    skill: (skill) => void this.manifest.skills.push({ ...validate("skill", skillSchema, skill), path: this.path }),
    strategy: (path) =>
      void this.manifest.strategies.push(resolve(dirname(this.path), validate("strategy", text, path))),
    harness: (harness) => {
      const { run, ...described } = validate("harness", harnessSchema, harness);
      this.harnesses.set(described.name, run);
      this.manifest.harnesses.push(described);
    },
    on: (event, hook) => {
      this.hooks.push({ event: validate("on", hookName, event), hook: validate("on", callback, hook) });
      if (!this.manifest.hooks.includes(event)) this.manifest.hooks.push(event);
    },
    approval: (policy) => {
      this.policy = validate("approval", callback, policy);
      this.manifest.policy = true;
    },
  };

  async answer(
    request: Exclude<ExtensionRequest, { method: "load" }>,
    agent: Agent,
    ask: (action: HarnessAction) => Promise<unknown>,
  ): Promise<unknown> {
    switch (request.method) {
      case "tool":
      case "preview": {
        const tool = this.tools.get(request.name) ?? throwRemoved(`tool ${request.name}`);
        const args = argumentsFor(tool, request.args);
        if (request.method === "tool") return textOf(await tool.run(args, agent));
        return textOf(tool.preview ? await tool.preview(args, agent) : args);
      }
      case "command":
        return textOf(
          await (this.commands.get(request.name) ?? throwRemoved(`/${request.name}`))(agent, request.argument),
        );
      case "harness": {
        const run = this.harnesses.get(request.name) ?? throwRemoved(`harness ${request.name}`);
        const call = async (name: unknown, args: unknown = {}) =>
          ask(validate("harness: call", callSchema, { name, args }));
        const report = async (report: unknown) => ask({ report: validate("harness: report", reportSchema, report) });
        const answer = await run({ ...request.turn, call, report }, agent);
        return typeof answer === "string" ? answer : undefined;
      }
      case "policy":
        return this.policy?.(agent, request.call);
      case "hook":
        return this.fire(request.name, agent, request.args);
    }
  }

  /** Returns the strings that the hooks returned. A hook that replaces a text is given the last replacement. */
  private async fire(name: HookName, agent: Agent, args: unknown[]): Promise<string[]> {
    const said: string[] = [];
    for (const { hook } of this.hooks.filter(({ event }) => event === name)) {
      const value = await hook(agent, ...args);
      if (typeof value !== "string") continue;
      said.push(value);
      if (name === "after_tool" || name === "compact") args[name === "compact" ? 0 : 1] = value;
    }
    return said;
  }
}

function validate<T>(method: string, schema: z.ZodType<T>, value: unknown): T {
  return parseArgument(`reg.${method}`, schema, value);
}

function throwRemoved(what: string): never {
  throw new Error(`The extension no longer has the ${what}.`);
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "");
}
