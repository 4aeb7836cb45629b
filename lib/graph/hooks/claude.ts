import { realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { readText } from "../../system/home.js";
import { queryWithDecisions, withDecisions } from "../decisions/context.js";
import type { Graph } from "../graph.js";
import { joinWithinBudget, nodeLine, outlineOf } from "../search/answer.js";
import { corpusOf } from "../search/rank.js";

export interface HookInput {
  session_id?: string;
  cwd?: string;
  prompt?: string;
  tool_name?: string;
  tool_input?: { file_path?: string; offset?: number; limit?: number; pattern?: string };
}

/** Never `allow`, which would skip the user's own permission prompt. */
type Advice = { additionalContext: string } | { permissionDecision: "deny"; permissionDecisionReason: string };

const BIG_FILE_BYTES = 40_000;
const PROMPT_BUDGET = 400;
const OUTLINE_BUDGET = 1500;
const MAX_PROMPT_LENGTH = 2000;
const ABOUT_STRUCTURE =
  /\b(how (does|do|is|are)|where (is|are|does|do)|(what|who) (calls|uses|imports)|which (file|module|class|function)|why did we|architecture|structure|overview|depend(s|ency|encies)|callers?|decided?)\b/i;
const QUERY_HINT = '`outlast graph query "QUESTION"` finds code from plain words, in fewer tokens than searching.';
const DECIDE_HINT =
  '`outlast decisions -s WORDS` recalls past choices, and `outlast decide -q QUESTION -o "LABEL:DETAIL" -o … -c INDEX -r WHY` records one.';

export async function adviceFor(
  graph: Graph,
  event: string,
  input: HookInput,
  denyBigReads: boolean,
): Promise<Advice | undefined> {
  if (event === "SessionStart") {
    const { summaryOf } = await import("../search/summary.js");
    const { text } = await withDecisions(graph, summaryOf(await graph.view()));
    return { additionalContext: `This repository's code graph:\n${text}\n${QUERY_HINT} ${DECIDE_HINT}` };
  }
  if (event === "UserPromptSubmit") return onPrompt(graph, input.prompt?.slice(0, MAX_PROMPT_LENGTH) ?? "");
  if (input.tool_name === "Read") return onRead(graph, input, denyBigReads);
  return input.tool_name === "Grep" || input.tool_name === "Glob" ? onSearch(graph, input) : undefined;
}

async function onPrompt(graph: Graph, prompt: string): Promise<Advice | undefined> {
  if (!ABOUT_STRUCTURE.test(prompt)) return undefined;
  const { text, data } = await queryWithDecisions(graph, await corpusOf(graph), prompt, { budget: PROMPT_BUDGET });
  const found = data.results.length + data.decisions.length > 0;
  return { additionalContext: found ? `The code graph's best matches:\n${text}\n${QUERY_HINT}` : QUERY_HINT };
}

async function onRead(
  graph: Graph,
  { cwd = ".", tool_input }: HookInput,
  denyBigReads: boolean,
): Promise<Advice | undefined> {
  const { file_path, offset, limit } = tool_input ?? {};
  if (!file_path || offset != null || limit != null) return undefined;
  const file = resolve(cwd, file_path);
  const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  if (size < BIG_FILE_BYTES) return undefined;
  const facts = (await graph.view()).facts(relative(graph.repository.root, realpathSync.native(file)));
  if (!facts?.definitions.length) return undefined;

  const text = `This file is ${Math.round(size / 1000)} kB. Read the part that you need, with offset and limit. Its definitions, by line:\n${outlineOf(facts, OUTLINE_BUDGET)}`;
  return denyBigReads ? { permissionDecision: "deny", permissionDecisionReason: text } : { additionalContext: text };
}

async function onSearch(graph: Graph, { session_id = "", tool_input }: HookInput): Promise<Advice | undefined> {
  const pattern = tool_input?.pattern ?? "";
  const defined = /^[\w.]+$/.test(pattern) ? (await graph.view()).named(pattern) : [];
  if (defined.length > 0)
    return { additionalContext: joinWithinBudget(PROMPT_BUDGET, ["Defined at:", ...defined.map(nodeLine)]) };

  // Once per session: repeated at every search, the hint would cost more tokens than it saves.
  const hinted = join(dirname(graph.db.path), "hinted-session");
  if (readText(hinted) === session_id) return undefined;
  writeFileSync(hinted, session_id);
  return { additionalContext: QUERY_HINT };
}
