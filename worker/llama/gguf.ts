// Writes version 3 of GGUF, llama.cpp's file format: metadata, a table of tensors, then their bytes.
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";

const VERSION = 3;
const ALIGNMENT = 32;
const VALUE_TYPES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8 };
const ARRAY = 9;
export const TENSOR_TYPES = { F32: { code: 0, width: 4 }, BF16: { code: 30, width: 2 } };

type Scalar = string | number | boolean;
/** An entry with no value is left out. */
export type Entry = [key: string, type: keyof typeof VALUE_TYPES, value: Scalar | Scalar[] | null | undefined];

export interface Tensor {
  name: string;
  /** The outermost dimension first. */
  shape: number[];
  type: keyof typeof TENSOR_TYPES;
  read(): Promise<Uint8Array>;
}

export function writeGguf(path: string, metadata: Entry[], tensors: Tensor[], signal: AbortSignal): Promise<void> {
  async function* content(): AsyncIterable<Uint8Array> {
    const header = headerOf(metadata, tensors);
    yield* [header, Buffer.alloc(paddingAfter(header.length))];
    for (const tensor of tensors) yield* [await tensor.read(), Buffer.alloc(paddingAfter(bytesIn(tensor)))];
  }
  return pipeline(content, createWriteStream(path), { signal });
}

function headerOf(metadata: Entry[], tensors: Tensor[]): Buffer {
  const entries = metadata.flatMap(([key, type, value]) => {
    if (value === undefined || value === null) return [];
    const head = Array.isArray(value)
      ? [u32(ARRAY), u32(VALUE_TYPES[type]), u64(value.length)]
      : [u32(VALUE_TYPES[type])];
    return [Buffer.concat([text(key), ...head, ...[value].flat().map((item) => scalar(type, item))])];
  });
  let offset = 0;
  const table = tensors.flatMap((tensor) => {
    const { name, shape, type } = tensor;
    const row = [
      text(name),
      u32(shape.length),
      ...shape.toReversed().map(u64),
      u32(TENSOR_TYPES[type].code),
      u64(offset),
    ];
    offset += bytesIn(tensor) + paddingAfter(bytesIn(tensor));
    return row;
  });
  return Buffer.concat([
    Buffer.from("GGUF"),
    u32(VERSION),
    u64(tensors.length),
    u64(entries.length),
    ...entries,
    ...table,
  ]);
}

function scalar(type: Entry[1], value: Scalar): Uint8Array {
  if (type === "string") return text(String(value));
  if (type === "bool") return Uint8Array.of(Number(value));
  return type === "float32" ? new Uint8Array(Float32Array.of(Number(value)).buffer) : u32(Number(value));
}

const u32 = (value: number): Uint8Array => new Uint8Array(Uint32Array.of(value).buffer);
const u64 = (value: number): Uint8Array => new Uint8Array(BigUint64Array.of(BigInt(value)).buffer);
const text = (value: string): Buffer => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const paddingAfter = (bytes: number): number => (ALIGNMENT - (bytes % ALIGNMENT)) % ALIGNMENT;
const bytesIn = ({ shape, type }: Tensor): number => shape.reduce((a, b) => a * b, TENSOR_TYPES[type].width);
