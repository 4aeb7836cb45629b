import { charactersIn, modelFor, ProviderError, plural, ToolError, takeFitting, textOf } from "#engine";
import { countReply } from "../../runtime/model-calls.js";
import { windowOf } from "../../turn/briefing.js";
import { queryModel } from "../../turn/query-model.js";
import type { ToolContext, ToolResult } from "../tool.js";
import { vaultData, withheldNotice, withVaultReader } from "./memory.js";

const MAX_SECTIONS = 8;
const SYSTEM = `Answer the question from the sections alone. After each claim, cite its section's ref in square brackets. If they do not hold the answer, say so.
Personal data in them is masked, as in [EMAIL]. Do not guess at it, and leave out any other detail that would identify a private person.`;

export async function askVault(
  { question, document, instruction }: { question: string; document?: string; instruction?: string },
  context: ToolContext,
): Promise<ToolResult> {
  const { run, store, signal } = context;
  // Personal data is masked first, so no instruction can make the answering model repeat it.
  const excerpts = await withVaultReader(
    context,
    (reader) => reader.search(question, MAX_SECTIONS, document ? [document] : undefined),
    run.spec.vault?.pii === "refuse" ? {} : { pii: "redact" },
  );
  const open = excerpts.filter(({ text }) => text !== undefined);
  const withheld = withheldNotice(excerpts);
  if (open.length === 0) throw new ToolError(withheld ?? "Nothing in the vault bears on that. Try other words.");

  const asker = { run, store, signal, environment: { settings: context.settings, shell: context.env } };
  const model = modelFor(run.spec, "summary");
  const window = await windowOf(asker, model);
  const sections = takeFitting(
    open.map(({ label, text }) => `${label}\n${text}`),
    charactersIn(window / 2),
  );
  const text = [vaultData(sections.join("\n\n")), `Question: ${question}`, instruction].filter(Boolean).join("\n\n");
  const reply = await queryModel(asker, model, {
    briefing: { system: SYSTEM, tools: [] },
    messages: [{ role: "user", text }],
    window,
    position: 0,
    onText: () => {},
  }).catch((error: unknown) => {
    if (!(error instanceof ProviderError) || signal.aborted) throw error;
    throw new ToolError(`${model} did not answer: ${error.message} memory_search needs no model.`);
  });
  await countReply(context, model, reply);

  const answer = textOf(reply.parts).trim();
  const sources = open.slice(0, sections.length).map(({ label }) => label);
  const found = vaultData(`${answer}\n\nFrom:\n${sources.join("\n")}`);
  return {
    text: answer ? [found, withheld].filter(Boolean).join("\n") : `${model} wrote no answer.`,
    error: !answer,
    details: { summary: plural(sources.length, "section") },
  };
}
