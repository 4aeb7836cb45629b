import { posix } from "node:path";
import type { Node } from "web-tree-sitter";
import { blank, CALL, type File, type Language, SELF, SUPER, UNKNOWN } from "../language.js";

const DECLARED = '(type_annotation ":" . (_) @declared)';
const VARIABLE = "name: (pattern bound_identifier: (_) @variable)";
/** The grammar reads `a + b.c()` as a call of `(a + b).c`, so what is called is on the right. */
const OPERATORS = ["additive", "multiplicative", "comparison", "equality", "conjunction", "disjunction", "infix"];

export const swift: Language = {
  grammar: "swift",
  packed: true,
  query: `
(class_declaration declaration_kind: ["class" "struct" "enum" "actor"] name: (_) @name) @class
(class_declaration declaration_kind: "extension" name: (_) @name @path) @container
(protocol_declaration name: (_) @name) @type
(typealias_declaration "typealias" . (type_identifier) @name) @type
(function_declaration "func" . _ @name) @function
(protocol_function_declaration "func" . _ @name) @function
(init_declaration "init" @name) @method
(deinit_declaration "deinit" @name) @method
(subscript_declaration "subscript" @name) @method
(property_declaration name: (pattern bound_identifier: (_) @name) computed_value: (_)) @function
[(lambda_literal) (willset_didset_block)] @scope
(inheritance_specifier inherits_from: (_) @base)
(call_expression . (_) @callee (call_suffix . [(value_arguments "(") (lambda_literal)]))
(constructor_expression constructed_type: (_) @callee)

(parameter (simple_identifier) @variable . ":" [(user_type) (optional_type) (existential_type) (opaque_type)]? @declared)
(lambda_parameter . (simple_identifier) @variable)
(property_declaration ${VARIABLE} . ${DECLARED})
(property_declaration ${VARIABLE} . value: (_) @value)
(protocol_property_declaration ${VARIABLE} . ${DECLARED})
(guard_statement bound_identifier: (_) @variable . "=" . (_) @value)
(if_statement bound_identifier: (_) @variable . "=" . (_) @value)
(for_statement item: (pattern bound_identifier: (_) @variable))
(import_declaration) @import
`,
  steps: {
    navigation_expression: ["target", "suffix"],
    call_expression: [0, CALL],
    constructor_expression: ["constructed_type", CALL],
    user_type: [0],
    postfix_expression: ["target"],
    prefix_expression: ["target"],
    try_expression: ["expr"],
    await_expression: ["expr"],
    as_expression: [-1, CALL],
    ternary_expression: ["if_false"],
    ...Object.fromEntries(OPERATORS.map((name) => [`${name}_expression`, ["rhs"]])),
  },
  // `.make()` is a member of whichever type is expected there. The `.b` of `a.b` looks the same, and brings its dot.
  names: /^\.?[\p{L}_$][\p{L}\p{N}_]*$/u,
  rewrite: (chain) => chain.replaceAll("..", ".").replace(/^\./, `${UNKNOWN}.`),
  keywords: { self: SELF, Self: SELF, super: SUPER },
  implicitSelf: true,
  openClasses: true,
  // Both sides of a condition are read. The grammar also lacks `sending`, `()` as an argument,
  // the definition of a range operator, and `??` after a cast.
  preprocess: (source) =>
    source
      .replace(/^[ \t]*#(if|elseif|else|endif|error|warning)\b.*|(?<=: |-> )sending(?= [\w@(])/gm, blank)
      .replace(/(?<=\w\(|\(\w+: )\(\)(?=[),])/g, "[]")
      .replace(/(?<=\bfunc )\.\.[.<]/g, "<+>")
      .replace(/(?<=\bas\? [\w.[\]: ]{1,80}) \?\? /g, " || "),
  parts(node) {
    const body = node.namedChildren.find((child) => child?.type === "computed_property");
    const annotation = node.namedChildren.find((child) => child?.type === "type_annotation");
    const arrow = node.children.find((child) => child?.type === "->");
    return { body, returns: annotation?.lastNamedChild ?? arrow?.nextNamedSibling };
  },
  exported(_name, _signature, node) {
    const around = node.parent?.parent;
    const isExtension = around?.childForFieldName("declaration_kind")?.type === "extension";
    const access = accessOf(node) ?? (isExtension ? accessOf(around) : undefined);
    return around?.type === "protocol_declaration" || access === "public" || access === "open";
  },
  // A static method can meet a protocol's requirement, so only privacy rules it out.
  dispatch: (name, modifiers) => (/^(de)?init$/.test(name) || /\bprivate\s/.test(modifiers) ? "fixed" : undefined),
  imports(text) {
    const [, kind, module, name] = /\bimport\s+(\w+\s+)?(\w+)(?:\.(\w+))?/.exec(text) ?? [];
    if (!module) return [];
    return [kind && name ? { module, name, local: name } : { module, name: "*" }];
  },
  inPackage: (module, { path }) => posix.dirname(path).split("/").includes(module),
  // Which files make a module is in build settings, so any name may be meant, but for a test's outside the tests.
  sees: (file, other) => isTest(file) || !isTest(other),
  sameModule: (file, other) => moduleOf(file) === moduleOf(other),
};

function accessOf(definition: Node): string | undefined {
  const modifiers = definition.firstNamedChild;
  if (modifiers?.type !== "modifiers") return undefined;
  return modifiers.namedChildren.find((child) => child?.type === "visibility_modifier")?.text;
}

function isTest({ path }: File): boolean {
  return /Tests\//.test(path);
}

/** A target's folder in a Swift package, and otherwise the top folder, as Xcode lays them out. */
function moduleOf({ path }: File): string | undefined {
  return /^((.*\/)?(Sources|Tests)\/)?[^/]+\//.exec(path)?.[0];
}
