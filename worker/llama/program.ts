import { createHash } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { type Program, withDownloads } from "../install-program.js";

/** The build that Outlast has been run with. */
const BUILD = "b9222";
const RELEASES = "https://api.github.com/repos/ggml-org/llama.cpp/releases/tags";

interface Release {
  assets?: Array<{ name: string; browser_download_url: string; digest?: string | null }>;
}

export const LLAMA: Program = {
  title: "llama.cpp",
  name: "llama-server",
  variable: "OUTLAST_LLAMA_BIN",
  condaPackage: "llama.cpp",
  // conda-forge's build for x86-64 uses no AVX, which makes it several times slower.
  prefersDownload: true,
  download: downloadLlama,
  advice: "Run `brew install llama.cpp`, or take llama-server from github.com/ggml-org/llama.cpp/releases",
};

/** The archive has one folder, with the programs and their libraries side by side. */
export async function downloadLlama(prefix: string, signal?: AbortSignal, releases = RELEASES): Promise<void> {
  const system = process.platform === "darwin" ? "macos" : "ubuntu";
  const [archive, bin] = [join(prefix, "llama.tar.gz"), join(prefix, "bin")];
  await mkdir(bin, { recursive: true });
  await withDownloads(signal, async (get) => {
    const name = `llama-${BUILD}-bin-${system}-${process.arch}.tar.gz`;
    const { assets } = (await (await get(`${releases}/${BUILD}`)).json()) as Release;
    const asset = assets?.find((each) => each.name === name);
    if (!asset?.digest) throw new Error(`GitHub lists no ${name} with a checksum`);
    const bytes = Buffer.from(await (await get(asset.browser_download_url)).arrayBuffer());
    if (`sha256:${createHash("sha256").update(bytes).digest("hex")}` !== asset.digest)
      throw new Error(`${name} does not match GitHub's checksum`);
    await writeFile(archive, bytes);
  });
  await execa("tar", ["-xzf", archive, "-C", bin, "--strip-components=1"]);
  await rm(archive);
  // It may need a library that this machine lacks.
  await execa(join(bin, LLAMA.name), ["--version"]);
}
