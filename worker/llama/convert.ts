// Turns a repository's original weights into GGUF. llama.cpp's own converter knows many more families, but it needs
// Python and PyTorch, and no build of llama.cpp carries it.
import { open } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { OutlastError } from "#engine";
import { namesInFolder, readJson, readText } from "../../lib/system/home.js";
import { type Entry, TENSOR_TYPES, type Tensor, writeGguf } from "./gguf.js";

/** What is read beside the weights. */
export const SETTINGS_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"];
export const WEIGHTS_FILE = /^model(-\d+-of-\d+)?\.safetensors$/;

/** The families that have been tried, by llama.cpp's names for their architecture and their way to split text. */
const FAMILIES = [
  { name: "Granite 3", model_type: "granite", vocabulary: 49_152, splitter: "refact" },
  { name: "SmolLM2", model_type: "llama", vocabulary: 49_152, splitter: "smollm" },
];

const PARTS: Record<string, string> = {
  "model.embed_tokens": "token_embd",
  "model.norm": "output_norm",
  lm_head: "output",
  input_layernorm: "attn_norm",
  "self_attn.q_proj": "attn_q",
  "self_attn.k_proj": "attn_k",
  "self_attn.v_proj": "attn_v",
  "self_attn.o_proj": "attn_output",
  post_attention_layernorm: "ffn_norm",
  "mlp.gate_proj": "ffn_gate",
  "mlp.up_proj": "ffn_up",
  "mlp.down_proj": "ffn_down",
};
const TOKEN_TYPES = { normal: 1, control: 3, added: 4, unused: 5 };

const configSchema = z.object({
  model_type: z.string(),
  vocab_size: z.int(),
  hidden_size: z.int(),
  intermediate_size: z.int(),
  num_hidden_layers: z.int(),
  num_attention_heads: z.int(),
  num_key_value_heads: z.int(),
  max_position_embeddings: z.int(),
  rms_norm_eps: z.number(),
  rope_theta: z.number(),
  rope_scaling: z.null().optional(),
  bos_token_id: z.int(),
  eos_token_id: z.int(),
  attention_multiplier: z.number().optional(),
  embedding_multiplier: z.number().optional(),
  residual_multiplier: z.number().optional(),
  logits_scaling: z.number().optional(),
});
const tokenizerSchema = z.object({
  model: z.object({ vocab: z.record(z.string(), z.int()), merges: z.array(z.string().or(z.array(z.string()))) }),
  added_tokens: z.array(z.object({ id: z.int(), content: z.string(), special: z.boolean() })),
});
type Config = z.output<typeof configSchema>;

interface Stored {
  dtype: string;
  shape: number[];
  data_offsets: [number, number];
}

/** Reads `SETTINGS_FILES` in `folder`, and refuses a model that cannot be converted, before its weights are fetched. */
export function prepareConversion(
  repository: string,
  folder: string,
): (to: string, signal: AbortSignal) => Promise<void> {
  const config = configSchema.safeParse(readJson(join(folder, "config.json"))).data;
  const tokenizer = tokenizerSchema.safeParse(readJson(join(folder, "tokenizer.json"))).data;
  const words = Object.keys(tokenizer?.model.vocab ?? {}).length;
  const family = FAMILIES.find(
    ({ model_type, vocabulary }) => model_type === config?.model_type && vocabulary === words,
  );
  if (!config || !tokenizer || !family) throw notConvertible(repository);
  const template =
    readText(join(folder, "chat_template.jinja")) ??
    readJson<{ chat_template?: unknown }>(join(folder, "tokenizer_config.json"))?.chat_template;
  if (typeof template !== "string")
    throw new OutlastError(`${repository} has no chat template. Name the version of it that follows instructions.`);

  const metadata: Entry[] = [
    ...shapeEntries(config),
    ...tokenizerEntries(config, tokenizer),
    ["tokenizer.ggml.pre", "string", family.splitter],
    ["tokenizer.chat_template", "string", template],
  ];
  return async (to, signal) => {
    const files = namesInFolder(folder).filter((name) => WEIGHTS_FILE.test(name));
    const tensors = await Promise.all(files.map((name) => tensorsIn(repository, join(folder, name), config)));
    await writeGguf(to, metadata, tensors.flat(), signal);
  };
}

export function notConvertible(repository: string): OutlastError {
  const known = FAMILIES.map(({ name }) => name).join(" and ");
  return new OutlastError(
    `${repository} has no GGUF file, and only ${known} are converted from safetensors. Name a GGUF copy of it, whose name often ends in -GGUF.`,
  );
}

function shapeEntries(config: Config): Entry[] {
  const entries: Entry[] = [
    ["vocab_size", "uint32", config.vocab_size],
    ["block_count", "uint32", config.num_hidden_layers],
    ["context_length", "uint32", config.max_position_embeddings],
    ["embedding_length", "uint32", config.hidden_size],
    ["feed_forward_length", "uint32", config.intermediate_size],
    ["attention.head_count", "uint32", config.num_attention_heads],
    ["attention.head_count_kv", "uint32", config.num_key_value_heads],
    ["attention.layer_norm_rms_epsilon", "float32", config.rms_norm_eps],
    ["rope.freq_base", "float32", config.rope_theta],
    ["rope.dimension_count", "uint32", config.hidden_size / config.num_attention_heads],
    ["attention.scale", "float32", config.attention_multiplier],
    ["embedding_scale", "float32", config.embedding_multiplier],
    ["residual_scale", "float32", config.residual_multiplier],
    ["logit_scale", "float32", config.logits_scaling],
  ];
  return [
    ["general.architecture", "string", config.model_type],
    ...entries.map(([key, type, value]): Entry => [`${config.model_type}.${key}`, type, value]),
  ];
}

function tokenizerEntries(config: Config, { model, added_tokens }: z.output<typeof tokenizerSchema>): Entry[] {
  const tokens = Array.from({ length: config.vocab_size }, (_, id) => ({
    text: `[PAD${id}]`,
    type: TOKEN_TYPES.unused,
  }));
  for (const [text, id] of Object.entries(model.vocab)) tokens[id] = { text, type: TOKEN_TYPES.normal };
  for (const { id, content, special } of added_tokens)
    tokens[id] = { text: content, type: special ? TOKEN_TYPES.control : TOKEN_TYPES.added };
  return [
    ["tokenizer.ggml.model", "string", "gpt2"],
    ["tokenizer.ggml.tokens", "string", tokens.map(({ text }) => text)],
    ["tokenizer.ggml.token_type", "int32", tokens.map(({ type }) => type)],
    ["tokenizer.ggml.merges", "string", model.merges.map((pair) => [pair].flat().join(" "))],
    ["tokenizer.ggml.bos_token_id", "uint32", config.bos_token_id],
    ["tokenizer.ggml.eos_token_id", "uint32", config.eos_token_id],
    ["tokenizer.ggml.add_bos_token", "bool", false],
  ];
}

/** A safetensors file is the length of a JSON table, the table, and the tensors' bytes. */
async function tensorsIn(repository: string, path: string, config: Config): Promise<Tensor[]> {
  const length = Number((await bytesAt(path, 0, 8)).readBigUInt64LE());
  const { __metadata__: _, ...table } = JSON.parse(String(await bytesAt(path, 8, length))) as Record<string, Stored>;
  return Object.entries(table).map(([key, { dtype, shape, data_offsets }]): Tensor => {
    const [, layer, stored = ""] = /^(?:model\.layers\.(\d+)\.)?(.+)\.weight$/.exec(key) ?? [];
    const part = PARTS[stored];
    if (!part || (dtype !== "BF16" && dtype !== "F32")) throw notConvertible(repository);
    const [start, end] = data_offsets;
    const heads = { attn_q: config.num_attention_heads, attn_k: config.num_key_value_heads }[part];
    // llama.cpp takes a vector only at full precision.
    const type = shape.length === 1 ? "F32" : dtype;
    const read = async (): Promise<Uint8Array> => {
      const bytes = await bytesAt(path, 8 + length + start, end - start);
      if (type !== dtype) return widened(bytes);
      return heads ? interleaved(bytes, heads, (shape[1] ?? 0) * TENSOR_TYPES[type].width) : bytes;
    };
    return { name: `${layer ? `blk.${layer}.` : ""}${part}.weight`, shape, type, read };
  });
}

async function bytesAt(path: string, position: number, length: number): Promise<Buffer> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(length), { position }).finally(() => file.close());
  return buffer;
}

/** A bfloat16 is the upper half of a float32. */
function widened(bytes: Buffer): Uint8Array {
  const wide = Uint32Array.from({ length: bytes.length / 2 }, (_, index) => bytes.readUInt16LE(index * 2) << 16);
  return new Uint8Array(wide.buffer);
}

/** The original rotates each row of a head with the one half a head on, and llama.cpp with its neighbour. */
function interleaved(bytes: Buffer, heads: number, rowBytes: number): Buffer {
  const rows = bytes.length / rowBytes;
  const half = rows / heads / 2;
  return Buffer.concat(
    Array.from({ length: rows }, (_, row) => {
      const within = row % (2 * half);
      const from = row - within + (within % 2) * half + Math.floor(within / 2);
      return bytes.subarray(from * rowBytes, (from + 1) * rowBytes);
    }),
  );
}
