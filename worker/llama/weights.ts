// A model's weights in the cache. Its folder appears by one rename, so it is whole if it is there.
import { existsSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { execa } from "execa";
import { formatBytes, OutlastError, sumBy } from "#engine";
import { namesInFolder, privateFolder } from "../../lib/system/home.js";
import type { ModelProgress } from "../../lib/system/model-server.js";
import { notConvertible, prepareConversion, SETTINGS_FILES, WEIGHTS_FILE } from "./convert.js";
import { Hub, type HubFile } from "./hub.js";
import { requireDisk, requireMemory } from "./room.js";

/** In order of preference. Four bits a weight lose little, and are the fastest on a processor. */
const QUANTIZATIONS = ["Q4_K_M", "Q4_0", "Q4_K_S", "Q4_K_XL", "Q5_K_M", "Q6_K", "Q8_0"];
/** A vision encoder, a draft model or calibration data, which stand beside the model in the same format. */
const COMPANION = /(^|[-_./])(mmproj|mtp|imatrix)[-_./]/i;
const SHARD = /-\d{5}-of-\d{5}(?=\.gguf$)/;
/** Of 16-bit weights, in four bits. */
const QUANTIZED_SHARE = 0.32;

export interface Weights {
  /** The first file, which names any others. */
  path: string;
  bytes: number;
}

export interface Fetching {
  /** `OWNER/REPO` or `OWNER/REPO:QUANTIZATION`. */
  id: string;
  folder: string;
  context: number;
  /** Gives llama-server, which is installed only once the model is known to exist and to fit. */
  program(): Promise<string>;
  onProgress(progress: ModelProgress): void;
  signal: AbortSignal;
}

export function cachedWeights(folder: string): Weights | undefined {
  const paths = namesInFolder(folder)
    .filter((name) => name.endsWith(".gguf"))
    .sort()
    .map((name) => join(folder, name));
  return paths[0] ? { path: paths[0], bytes: sumBy(paths, (path) => statSync(path).size) } : undefined;
}

/** Only the holder of the model's lock may call it, since it clears what a killed fetch left. */
export async function fetchWeights(fetching: Fetching): Promise<void> {
  const { id, folder, signal } = fetching;
  const [repository = "", quantization] = id.split(":");
  const staging = `${folder}~partial`;
  rmSync(staging, { recursive: true, force: true });
  try {
    privateFolder(staging);
    const hub = new Hub(repository, signal);
    const files = await hub.files();
    const ggufs = files.filter(({ path }) => path.endsWith(".gguf") && !COMPANION.test(path));
    if (ggufs.length > 0) await fetchGguf(fetching, hub, chosen(repository, ggufs, quantization), staging);
    else await fetchOriginal(fetching, hub, files, staging);
    rmSync(folder, { recursive: true, force: true });
    renameSync(staging, folder);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

async function fetchGguf(fetching: Fetching, hub: Hub, files: HubFile[], staging: string): Promise<void> {
  const bytes = sumBy(files, ({ size }) => size);
  requireDisk(fetching.id, staging, bytes);
  requireMemory(fetching.id, bytes, fetching.context);
  await fetching.program();
  await downloadAll(hub, files, staging, fetching.onProgress);
}

async function fetchOriginal(fetching: Fetching, hub: Hub, files: HubFile[], staging: string): Promise<void> {
  const { id, context, onProgress, signal } = fetching;
  const weights = files.filter(({ path }) => WEIGHTS_FILE.test(path));
  if (weights.length === 0) throw notConvertible(hub.repository);
  const originals = privateFolder(staging, "originals");
  const settings = files.filter(({ path }) => SETTINGS_FILES.includes(path));
  await downloadAll(hub, settings, originals, () => {});
  const convert = prepareConversion(hub.repository, originals);

  const bytes = sumBy(weights, ({ size }) => size);
  requireDisk(id, staging, bytes * 2);
  requireMemory(id, bytes * QUANTIZED_SHARE, context);
  const quantizer = join(dirname(await fetching.program()), "llama-quantize");
  if (!existsSync(quantizer)) throw new OutlastError(`${id} must be converted, and there is no ${quantizer}.`);
  await downloadAll(hub, weights, originals, onProgress);

  onProgress({ phase: "converting" });
  const whole = join(staging, "unquantized");
  await convert(whole, signal);
  rmSync(originals, { recursive: true });
  const quantization = id.split(":")[1] ?? "Q4_0";
  const args = [whole, join(staging, "model.gguf"), quantization];
  const { failed } = await execa(quantizer, args, { cancelSignal: signal, reject: false, stdio: "inherit" });
  if (failed) throw new OutlastError(`llama-quantize could not make ${quantization} weights of ${hub.repository}.`);
  rmSync(whole);
}

async function downloadAll(hub: Hub, files: HubFile[], to: string, onProgress: Fetching["onProgress"]): Promise<void> {
  const total = sumBy(files, ({ size }) => size);
  let done = 0;
  for (const file of files) {
    await hub.download(file, join(to, basename(file.path)), (count) => {
      done += count;
      onProgress({ phase: "downloading", done, total });
    });
  }
}

/** The file of the wanted or best quantization, with its other shards. */
function chosen(repository: string, files: HubFile[], wanted: string | undefined): HubFile[] {
  const models = [...new Set(files.map(({ path }) => path.replace(SHARD, "")))].sort((a, b) => a.length - b.length);
  const withName = (name: string): string | undefined =>
    models.find((path) => [`-${name}.gguf`, `.${name}.gguf`, `_${name}.gguf`].some((end) => endsWith(path, end)));
  const best = QUANTIZATIONS.map(withName).find(Boolean) ?? (models.length === 1 ? models[0] : undefined);
  const model = wanted ? withName(wanted) : best;
  const shardsOf = (name: string): HubFile[] => files.filter(({ path }) => path.replace(SHARD, "") === name);
  if (model) return shardsOf(model);
  const listed = models.map((name) => `${basename(name)} (${formatBytes(sumBy(shardsOf(name), ({ size }) => size))})`);
  throw new OutlastError(
    `${repository} has no ${wanted ?? "usual"} weights. Add a colon and the end of one of these names, as in :Q8_0: ${listed.join(", ")}.`,
  );
}

function endsWith(path: string, end: string): boolean {
  return path.toLowerCase().endsWith(end.toLowerCase());
}
