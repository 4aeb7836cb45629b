import OpenAI from "openai";
import { type Connection, clientOptions } from "./transport.js";

/** Only OpenAI is told the user's organization and project. Left undefined, the SDK would read the service's own. */
export function openAiClient(request: Connection): OpenAI {
  const { OPENAI_ORG_ID = null, OPENAI_PROJECT_ID = null } =
    request.endpoint.provider === "openai" ? request.variables : {};
  return new OpenAI({ ...clientOptions(request), organization: OPENAI_ORG_ID, project: OPENAI_PROJECT_ID });
}
