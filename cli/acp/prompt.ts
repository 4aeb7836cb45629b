import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { fence } from "#engine";
import { UsageError } from "../../lib/client/index.js";

/** Gives `use` the prompt as a message. Its images and PDFs are temporary files, removed afterwards. */
export async function withMessage<T>(
  blocks: readonly ContentBlock[],
  use: (text: string, attach: string[]) => Promise<T>,
): Promise<T> {
  const contents = blocks.flatMap((block) => {
    if (block.type === "image") return block.data;
    return block.type === "resource" && "blob" in block.resource ? block.resource.blob : [];
  });
  const text = blocks.map(textOf).join("").trim();
  if (contents.length === 0) return use(text, []);

  const folder = await mkdtemp(join(tmpdir(), "outlast-prompt-"));
  try {
    const files = contents.map((data, index) => ({ data, path: join(folder, `attachment-${index + 1}`) }));
    for (const { path, data } of files) await writeFile(path, data, "base64");
    return await use(
      text || "See the attachment.",
      files.map(({ path }) => path),
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function textOf(block: ContentBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource_link":
      return ` ${pathOf(block.uri)} `;
    case "resource":
      return "text" in block.resource ? `\n\n${pathOf(block.resource.uri)}:\n${fence(block.resource.text)}\n\n` : "";
    case "image":
      return "";
    default:
      throw new UsageError(`Outlast cannot read a prompt that holds ${block.type}.`);
  }
}

/** A path that the tools take, with the lines that an editor names after `#`. */
function pathOf(uri: string): string {
  try {
    return fileURLToPath(uri) + new URL(uri).hash;
  } catch {
    return uri;
  }
}
