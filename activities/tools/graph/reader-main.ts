// The child process that answers one call of a graph tool.
import { getOneMessage, sendMessage } from "execa";
import { codeOf, messageOf, OutlastError, ToolError } from "#engine";
import { Roots } from "../files/roots.js";
import type { GraphReply, GraphRequest, GraphTool } from "./graph-tool.js";
import { changeImpact } from "./impact-of-change.js";
import { surroundings } from "./surroundings.js";
import { GRAPH_TOOLS } from "./tools.js";
import { readInProcess } from "./visible-graph.js";

const request = (await getOneMessage()) as GraphRequest;
// IPC keeps an object's fields but not its prototype.
Object.setPrototypeOf(request.roots, Roots.prototype);
const tool = [...GRAPH_TOOLS, changeImpact, surroundings].find((each) => each.name === request.name) as GraphTool;

const reply: GraphReply = await readInProcess(tool, request).catch((error) => {
  if (error instanceof OutlastError || error instanceof ToolError || codeOf(error))
    return { refusal: messageOf(error) };
  throw error;
});
await sendMessage(reply);
