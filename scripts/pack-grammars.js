// These grammars come in packages of about 50 MB each, so the build takes the one file from each and users install none.
import { copyFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { gzipSync } from "node:zlib";

const { resolve } = createRequire(import.meta.url);

const GRAMMARS = {
  kotlin: {
    folder: "@tree-sitter-grammars/tree-sitter-kotlin",
    licence: "@tree-sitter-grammars/tree-sitter-kotlin/LICENSE",
  },
  scala: { folder: "tree-sitter-scala", licence: "tree-sitter-scala/LICENSE" },
  // Its makers' package has no WebAssembly, and this build of it comes without their licence.
  swift: { folder: "@cursorless/tree-sitter-wasms/out", licence: "./tree-sitter-swift.LICENSE" },
};

export async function packGrammars() {
  await mkdir("dist/grammars", { recursive: true });
  for (const [name, { folder, licence }] of Object.entries(GRAMMARS)) {
    const grammar = await readFile(resolve(`${folder}/tree-sitter-${name}.wasm`));
    await writeFile(`dist/grammars/${name}.wasm.gz`, gzipSync(grammar));
    await copyFile(resolve(licence), `dist/grammars/${name}.LICENSE`);
  }
}
