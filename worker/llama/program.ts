import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { type Program, withDownloads } from "../install-program.js";

/** The build that Outlast has been run with. */
const BUILD = "b9222";
const RELEASES = "https://github.com/ggml-org/llama.cpp/releases/download";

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
    const { body } = await get(`${releases}/${BUILD}/llama-${BUILD}-bin-${system}-${process.arch}.tar.gz`);
    await writeFile(archive, body ?? "");
  });
  await execa("tar", ["-xzf", archive, "-C", bin, "--strip-components=1"]);
  await rm(archive);
  // It may need a library that this machine lacks.
  await execa(join(bin, LLAMA.name), ["--version"]);
}
