// Asks the server behind `local/ID` about its model, since the name says nothing about it.
import OpenAI from "openai";
import { z } from "zod";
import { ProviderError, redactor } from "#engine";
import { toProviderError } from "./failures.js";
import { openAiClient } from "./openai.js";
import type { ModelRequest } from "./provider.js";

const TIMEOUT_MS = 5000;
const LOADING = 503;
const PROBE = "outlast_probe";
const CACHE_MS = 10_000;

interface Server extends Pick<ModelRequest, "endpoint" | "variables"> {
  /** Hundreds of children can start at once, so they share a cached answer. */
  isForChild?: boolean;
}
type ListedModel = z.output<typeof listedSchema> | undefined;

const recent = new Map<string, Promise<ListedModel>>();

const tokens = z.int().positive().optional().catch(undefined);
/** The window is vLLM's `max_model_len`, or llama.cpp's `n_ctx`, which is one slot's share. */
const listedSchema = z.object({
  id: z.string(),
  owned_by: z.string().nullish(),
  max_model_len: tokens,
  meta: z.object({ n_ctx: tokens }).nullish(),
});

function lookUpModel(server: Server): Promise<ListedModel> {
  if (!server.isForChild) return fetchModel(server);
  const key = `${server.endpoint.url} ${server.endpoint.id}`;
  const known = recent.get(key);
  if (known) return known;
  const asked = fetchModel(server);
  const forget = (): boolean => recent.delete(key);
  recent.set(key, asked);
  asked.then(() => setTimeout(forget, CACHE_MS).unref(), forget);
  return asked;
}

async function fetchModel(server: Server): Promise<ListedModel> {
  const { data } = await openAiClient(server).models.list({ timeout: TIMEOUT_MS });
  // llama.cpp answers to any name with its one model.
  const model = data.length === 1 ? data[0] : data.find(({ id }) => id === server.endpoint.id);
  return listedSchema.safeParse(model).data;
}

export async function servedModels(server: Server): Promise<string[]> {
  const { data } = await openAiClient(server).models.list({ timeout: TIMEOUT_MS });
  return data.map(({ id }) => id);
}

export async function servedWindow(server: Server): Promise<number | undefined> {
  const model = await lookUpModel(server).catch(() => undefined);
  return model?.meta?.n_ctx ?? model?.max_model_len;
}

/** Throws while the server is down or loading, so that no run starts with a guessed context window. */
export async function checkServer(server: Server, needs: { tools: boolean }): Promise<void> {
  const model = await lookUpModel(server).catch((error: unknown) => {
    const failure = toProviderError(error, server.endpoint, redactor(server.variables));
    if (failure.hints.nothingThere || (error instanceof OpenAI.APIError && error.status === LOADING)) throw failure;
  });
  if (needs.tools && model?.owned_by === "llamacpp") await checkTemplate(server);
}

/** llama.cpp accepts tools whatever the chat template, and says nothing when the template has no place for them. */
async function checkTemplate(server: Server): Promise<void> {
  const { id, name, url } = server.endpoint;
  const tool = { name: PROBE, description: "", parameters: { type: "object", properties: {} } };
  const body = { model: id, messages: [{ role: "user", content: "?" }], tools: [{ type: "function", function: tool }] };
  const rendered = await openAiClient(server)
    .post<{ prompt?: string }>(url.replace(/(\/v1)?\/?$/, "/apply-template"), { body, timeout: TIMEOUT_MS })
    .catch(() => undefined);
  if (rendered?.prompt?.includes(PROBE) === false) {
    throw new ProviderError(
      "fatal",
      `The chat template of ${name} leaves tools out, so the model could call none. Start llama-server with a --chat-template-file that has them, or name the model as llama/OWNER/REPO, which needs none.`,
    );
  }
}
