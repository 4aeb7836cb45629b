import { compactionLine } from "./compaction.js";
import type { Bookkeeping, Journaled, KindEvent } from "./events.js";
import { faultLine } from "./fault-line.js";
import { callId, callsOf, textOf } from "./messages.js";
import { planText } from "./plan.js";
import { printable } from "./text.js";

/** `text` in a fence that nothing in it can close, so that no link, image or HTML in it is rendered. */
export function fence(text: string, language = ""): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const mark = "`".repeat(longest + 1);
  return `${mark}${language}\n${text.trimEnd()}\n${mark}`;
}

/** Anyone's text, as a block of a document. */
function fenced(text: string): string {
  return `${fence(printable(text), "text")}\n\n`;
}

/** What an event adds to a transcript in Markdown. All that a user, a model or a tool wrote is fenced. */
export function markdownOf(event: Journaled): string {
  const block = (label: string, text: string): string => `**${label}**\n\n${fenced(text)}`;
  switch (event.type) {
    case "started":
      return `# Run \`${event.run}\`\n\n${fenced(`${event.title}\n${event.spec.model}, ${new Date(event.at).toISOString()}`)}`;
    case "message": {
      const attached = (event.attachments ?? []).map(({ name }) => `\n[attached: ${name}]`);
      return block(event.from === "user" ? "User" : "Outlast", event.text + attached.join(""));
    }
    case "reply": {
      const text = textOf(event.parts);
      const calls = callsOf(event.parts).map(({ name, args }, index) =>
        block(`Call ${callId(event.step, index)}`, `${name} ${JSON.stringify(args, null, 2)}`),
      );
      return `## Step ${event.step}\n\n${text.trim() && fenced(text)}${calls.join("")}`;
    }
    case "result":
      return block(`Result ${event.call}`, event.text);
    case "approval_decided": {
      const label = `Call ${event.call} ${event.approved ? "approved" : "refused"}`;
      return event.note ? block(label, event.note) : `**${label}**\n\n`;
    }
    case "question_answered":
      return block(`Answer to call ${event.call}`, event.answer);
    case "planned":
      return block("Plan", planText(event.plan));
    case "compacted":
      return block("History compacted", event.text || compactionLine(event));
    case "spawned":
      return block("Started", event.children.join("\n"));
    case "configured":
      return event.changes.model
        ? block("Model", `${event.cause ?? ""} ${event.changes.model} takes over.`.trim())
        : "";
    case "notice":
      return block("Notice", event.text);
    case "fault_fired":
      return event.actual === undefined
        ? block("Fault", faultLine(event))
        : block("Fault", faultLine(event)) + block("Its true value", event.actual);
    case "halted":
      return event.cause ? block(`Status: ${event.status}`, event.cause) : `**Status: ${event.status}**\n\n`;
    default:
      event.type satisfies
        | Bookkeeping
        | KindEvent
        | "approval_requested"
        | "question_asked"
        | "retrying"
        | "recovered"
        | "resumed";
      return "";
  }
}
