// One turn on LangGraph.js with its delta channel: `node turn.js DATABASE TASK [SNAPSHOT_EVERY]`, from the project's folder.
// Each step waits for its checkpoint. SQLite is as the saver leaves it, which does not sync a commit as Outlast does.
import { readFile } from "node:fs/promises";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { DeltaValue, MessagesDeltaValue, START, StateGraph, StateSchema } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ChatOpenAICompletions } from "@langchain/openai";
import { z } from "zod";

const [database, task, snapshotEvery] = process.argv.slice(2);
const { valueSchema, inputSchema, reducer } = MessagesDeltaValue;
const channel = snapshotEvery
  ? new DeltaValue(valueSchema, { inputSchema, reducer, snapshotFrequency: Number(snapshotEvery) })
  : MessagesDeltaValue;
const viewFile = tool(({ path }) => readFile(path, "utf8"), {
  name: "view_file",
  description: "Read a text file.",
  schema: z.object({ path: z.string() }),
});
const configuration = { baseURL: process.env.OUTLAST_LOCAL_URL };
const model = new ChatOpenAICompletions({ model: "m", apiKey: "none", configuration }).bindTools([viewFile]);

// A streaming `invoke` would also download a tokenizer and count the whole prompt, which is no cost of LangGraph's.
async function think({ messages }) {
  let reply;
  for await (const chunk of await model.stream(messages)) reply = reply?.concat(chunk) ?? chunk;
  return { messages: [new AIMessage({ content: reply.content, tool_calls: reply.tool_calls })] };
}

const checkpointer = SqliteSaver.fromConnString(database);
const { messages } = await new StateGraph(new StateSchema({ messages: channel }))
  .addNode("think", think)
  .addNode("tools", new ToolNode([viewFile]))
  .addEdge(START, "think")
  .addConditionalEdges("think", toolsCondition)
  .addEdge("tools", "think")
  .compile({ checkpointer })
  .invoke(
    { messages: [{ role: "user", content: task }] },
    { configurable: { thread_id: "turn" }, durability: "sync", recursionLimit: 100_000 },
  );
checkpointer.db.close();
console.log(messages.at(-1).content);
