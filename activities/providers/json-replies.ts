// Tools for a small model, which left to itself writes its calls as prose. Each reply is one JSON object, and the
// sampler is held to a schema in which it is a valid call or an answer. The chat template need know nothing of tools.
import type { Endpoint, Fields, Message, Part, Reply, ToolSchema } from "#engine";
import { callsOf, ProviderError, textOf } from "#engine";
import { blocksOf, type Forms } from "./attachments.js";
import { callPart, parseObject } from "./calls.js";
import { callable } from "./next-calls.js";
import type { WireRequest } from "./provider.js";

const ANSWER: ToolSchema = {
  name: "final_answer",
  description: "End your turn with this answer to the user. It changes no file.",
  parameters: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
};
/** A longer note costs a processor many seconds, and a small model takes its own plan for work done. */
const MAX_NOTE = 240;

const FORMAT = `# How to reply
Each reply is one JSON object that calls one tool: {"note": "one short sentence", "tool": "NAME", "arguments": {...}}
The next message has the tool's result. Leave out the optional arguments that you do not need. When the task is done, call ${ANSWER.name}.`;

/** A small model follows an example where it does not follow a rule. It is shown only if all its tools are offered. */
const EXAMPLE: Array<{ note: string; tool: string; args: Fields; result?: string }> = [
  {
    note: "I have not seen the code yet, so I read the whole file.",
    tool: "view_file",
    args: { path: "age.py" },
    result: "1|def is_adult(age):\n2|    return age > 18",
  },
  {
    note: "is_adult(18) must be true, but line 2 gives false for it.",
    tool: "replace_text",
    args: { path: "age.py", edits: [{ oldText: "return age > 18", newText: "return age >= 18" }] },
    result: "Edited age.py.",
  },
  { note: "I check the change.", tool: "run_shell", args: { command: "python3 check.py" }, result: "ok" },
  {
    note: "The check passes.",
    tool: ANSWER.name,
    args: { text: "18 now counts as adult (age.py:2). check.py passes." },
  },
];

interface ChatMessage {
  role: "system" | "user" | "assistant";
  content: string;
}

export function replySchema({ briefing, messages }: WireRequest): Fields {
  const formOf = ({ name, parameters }: ToolSchema): Fields => ({
    type: "object",
    properties: { note: { type: "string", maxLength: MAX_NOTE }, tool: { const: name }, arguments: parameters },
    required: ["note", "tool", "arguments"],
    additionalProperties: false,
  });
  return { anyOf: [...callable(briefing, messages), ANSWER].map(formOf) };
}

/** The roles take turns, as some templates demand. */
export function messagesFor({ briefing: { system, tools }, messages }: WireRequest): ChatMessage[] {
  const hasTools = tools.length > 0;
  const opening = hasTools ? `${system}\n\n${guideTo([...tools, ANSWER])}` : system;
  const all: ChatMessage[] = [{ role: "system", content: opening }];
  for (const message of messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const content = contentOf(message, hasTools).toWellFormed();
    const last = all.at(-1);
    if (last?.role === role) last.content += `\n\n${content}`;
    else all.push({ role, content });
  }
  return all;
}

function guideTo(tools: readonly ToolSchema[]): string {
  const sections = [`# Tools\n${tools.map(described).join("\n")}`, FORMAT];
  if (EXAMPLE.every(({ tool }) => tools.some(({ name }) => name === tool))) {
    const steps = EXAMPLE.map(
      ({ note, tool, args, result }) => written(note, tool, args) + (result ? `\nResult:\n${result}` : ""),
    );
    sections.push(
      `# An example from another project\nTask: check.py fails on is_adult(18). Fix age.py.\n${steps.join("\n")}`,
    );
  }
  return sections.join("\n\n");
}

function described({ name, description, parameters }: ToolSchema): string {
  const { properties = {}, required = [] } = parameters as { properties?: Record<string, Fields>; required?: string[] };
  const lines = Object.entries(properties).map(([key, { description: about = "", type, ...rest }]) => {
    const isPlain = typeof type === "string" && type !== "object" && type !== "array" && !rest.enum;
    const shape = isPlain ? type : JSON.stringify({ type, ...rest });
    return `\n  ${key}${required.includes(key) ? "" : " (optional)"}: ${shape}. ${about}`.trimEnd();
  });
  return `- ${name}: ${description}${lines.join("")}`;
}

const unseen = ({ name }: { name: string }): string => `The attached file ${name} cannot be shown to you. Say so.`;
const FORMS: Forms<string> = { text: (text) => text, image: unseen, pdf: unseen };

function contentOf(message: Message, hasTools: boolean): string {
  if (message.role === "user") return blocksOf(message, FORMS).join("\n\n");
  if (message.role === "results")
    return message.results.map(({ text, error }) => `${error ? "The call failed" : "Result"}:\n${text}`).join("\n\n");
  const [text, calls] = [textOf(message.parts), callsOf(message.parts)];
  if (calls.length === 0) return hasTools ? written("", ANSWER.name, { text }) : text;
  return calls.map(({ name, args }, index) => written(index === 0 ? text : "", name, args)).join("\n");
}

function written(note: string, tool: string, args: Fields): string {
  return `{"note": ${JSON.stringify(note)}, "tool": ${JSON.stringify(tool)}, "arguments": ${JSON.stringify(args)}}`;
}

const STRING = String.raw`"((?:[^"\\]|\\[^u]|\\u[\da-fA-F]{4})*)`;
const OPENING = new RegExp(String.raw`^\s*\{\s*"note"\s*:\s*${STRING}(?:"\s*,\s*"tool"\s*:\s*"([\w-]+)")?`);
const ANSWER_TEXT = new RegExp(String.raw`^\s*,\s*"arguments"\s*:\s*\{\s*"text"\s*:\s*${STRING}`);

/** What can be read of a reply that is not whole yet. */
function begun(json: string): { note: string; tool?: string; answer: string } {
  const [opening = "", note = "", tool] = OPENING.exec(json) ?? [];
  const [, answer = ""] = (tool === ANSWER.name && ANSWER_TEXT.exec(json.slice(opening.length))) || [];
  const unescaped = (text: string): string => String(parseObject(`{"text": "${text}"}`)?.text ?? text);
  return { note: unescaped(note), tool, answer: unescaped(answer) };
}

export function partsIn({ parts, stop }: Reply, { name }: Endpoint): Part[] {
  const json = textOf(parts);
  const { note, tool, answer } = begun(json);
  const whole = parseObject(json);
  if (stop !== "length" && !(whole && tool))
    throw new ProviderError("transient", `${name} wrote a call that is not valid.`, { malformed: true });
  const said = (text: string): Part[] => (text ? [{ type: "text", text }] : []);
  if (!tool || tool === ANSWER.name) return said(answer || note);
  return [...said(note), callPart({ id: "", name: tool, json: JSON.stringify(whole?.arguments ?? {}) }, !whole)];
}

/** Picks the words for the user out of a reply as it arrives. */
export class NoteStream {
  private json = "";
  private given = 0;

  add(piece: string): string {
    this.json += piece;
    const { note, answer } = begun(this.json);
    const text = [note, answer].filter(Boolean).join("\n\n");
    const fresh = text.slice(this.given);
    this.given = text.length;
    return fresh;
  }
}
