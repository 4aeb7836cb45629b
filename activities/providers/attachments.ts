import type { AttachedFile, UserMessage } from "#engine";

export interface Forms<Block> {
  text(text: string): Block;
  image(file: AttachedFile): Block;
  pdf(file: AttachedFile): Block;
}

/** A user's message as one wire format's blocks. Files come first, since models do best with the question last. */
export function blocksOf<Block>({ text, files = [] }: UserMessage, forms: Forms<Block>): Block[] {
  const blocks = files.map((file) => {
    if (file.media_type === "text/plain") return forms.text(`The attached file ${file.name}:\n\n${file.data}`);
    return file.media_type === "application/pdf" ? forms.pdf(file) : forms.image(file);
  });
  return [...blocks, forms.text(text)];
}

export function dataUrl({ media_type, data }: AttachedFile): string {
  return `data:${media_type};base64,${data}`;
}
