import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { applyEdits, type JSONPath, modify, type ParseError, parse } from "jsonc-parser";
import { z } from "zod";
import { OutlastError } from "#engine";
import { callTo } from "./launcher.js";

const CLAUDE_HOOKS = [
  { event: "SessionStart", timeout: 15 },
  { event: "UserPromptSubmit", timeout: 5 },
  { event: "PreToolUse", timeout: 5, matcher: "Glob|Grep|Read" },
];

const group = z.object({ hooks: z.array(z.object({ command: z.string().optional() })).default([]) });
const schema = z.object({ hooks: z.record(z.string(), z.array(group)).optional() });

/** Claude Code's settings, edited in place so that the rest keeps its layout. */
class Settings {
  text: string;
  private readonly mark: string;

  constructor(readonly path: string) {
    const saved = existsSync(path) ? readFileSync(path, "utf8") : "";
    this.mark = saved.startsWith("\ufeff") ? "\ufeff" : "";
    this.text = saved.trim() ? saved.slice(this.mark.length) : "{}\n";
  }

  hooks(): NonNullable<z.output<typeof schema>["hooks"]> {
    const errors: ParseError[] = [];
    const { data, error } = schema.safeParse(parse(this.text, errors, { allowTrailingComma: true }));
    if (errors[0])
      throw new OutlastError(`line ${this.text.slice(0, errors[0].offset).split("\n").length} is not JSON`);
    if (error) throw new OutlastError(`${error.issues[0]?.path.join(".") || "it"} is not as Claude Code expects`);
    return data.hooks ?? {};
  }

  set(place: JSONPath, value: unknown): void {
    const indent = /^[ \t]+(?=")/m.exec(this.text)?.[0] ?? "  ";
    const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent.length };
    this.text = applyEdits(this.text, modify(this.text, place, value, { formattingOptions }));
  }

  /** Removes our commands, and whatever held nothing else. Returns whether there were any. */
  strip(): boolean {
    const hooks = this.hooks();
    for (const [event, groups] of Object.entries(hooks))
      for (const [index, group] of groups.entries()) {
        const ours = group.hooks.findIndex(({ command }) => command?.startsWith("outlast_hook="));
        if (ours < 0) continue;
        // Deletes the command with each enclosing level that holds nothing else. A group's own `hooks` counts as one.
        const sizes = [Object.keys(hooks).length, groups.length, 1, group.hooks.length];
        const place = ["hooks", event, index, "hooks", ours];
        this.set(place.slice(0, sizes.findLastIndex((size) => size > 1) + 2), undefined);
        this.strip();
        return true;
      }
    return false;
  }

  save(): void {
    mkdirSync(dirname(this.path), { recursive: true });
    writeFileSync(this.path, this.mark + this.text);
  }
}

export function installClaudeHooks(path: string, gateReads: boolean): void {
  const settings = new Settings(path);
  settings.strip();
  for (const { event, timeout, matcher } of CLAUDE_HOOKS) {
    const command = gateReads && matcher ? callTo(event, "--gate") : callTo(event);
    settings.set(["hooks", event, -1], { matcher, hooks: [{ type: "command", command, timeout }] });
  }
  settings.save();
}

export function removeClaudeHooks(path: string): boolean {
  const settings = new Settings(path);
  if (!settings.strip()) return false;
  if (/^\s*\{\s*\}\s*$/.test(settings.text)) rmSync(path);
  else settings.save();
  if (readdirSync(dirname(path)).length === 0) rmdirSync(dirname(path));
  return true;
}
