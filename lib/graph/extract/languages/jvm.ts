import type { Node } from "web-tree-sitter";
import { CALL, type Language, SELF, SUPER } from "../language.js";

/** What Java, Kotlin and Scala share. They are one family, since a project's files in each use those in the others. */
export const JVM = {
  family: "jvm",
  keywords: { this: SELF, super: SUPER },
  implicitSelf: true,
  packagePaths: true,
  inPackage: (module, { facts }) => facts.namespace === module,
  sees: (file, other) => file.facts.namespace === other.facts.namespace,
} satisfies Partial<Language>;

/** A second list of arguments, or a block after the first, belongs to the same call. */
export function joinArgumentLists(chain: string): string {
  return chain.replaceAll(`.${CALL}.${CALL}`, `.${CALL}`);
}

export function modifiersOf(definition: Node): string {
  return definition.namedChildren.find((child) => child?.type === "modifiers")?.text.replace(/"[^"]*"/g, "") ?? "";
}
