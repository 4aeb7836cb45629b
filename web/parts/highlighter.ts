// Loaded on first use, so that the inbox does not wait for the grammars.
import { common, createLowlight } from "lowlight";
import { type ComponentChildren, h } from "preact";

const lowlight = createLowlight(common);
/** A minified line is slow to parse, and no easier to read in colour. */
const MAX_LENGTH = 5000;

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

/** `language` is a name or a file's extension. */
export function highlight(text: string, language: string | undefined): ComponentChildren {
  if (!language || text.length > MAX_LENGTH || !lowlight.registered(language)) return text;
  return lowlight.highlight(language, text).children.map(nodeOf);
}

function nodeOf(node: Node): ComponentChildren {
  if (node.type === "text") return node.value;
  return (
    node.type === "element" &&
    h("span", { class: [node.properties.className].flat().join(" ") }, node.children.map(nodeOf))
  );
}
