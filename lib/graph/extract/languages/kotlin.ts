import { blank, CALL, type Language } from "../language.js";
import { JVM, joinArgumentLists, modifiersOf } from "./jvm.js";

const TYPE = "[(user_type) (nullable_type)]";
const BASES = `(delegation_specifiers (delegation_specifier
  [(user_type) @base (constructor_invocation (user_type) @base) (explicit_delegation (user_type) @base)]))`;

export const kotlin: Language = {
  ...JVM,
  grammar: "kotlin",
  packed: true,
  query: `
(package_header (qualified_identifier) @namespace)
(class_declaration "class" name: (_) @name) @class
(class_declaration "interface" name: (_) @name) @type
(object_declaration name: (_) @name) @class
(type_alias type: (identifier) @name) @type
(function_declaration name: (_) @name) @function
(secondary_constructor "constructor" @name) @method
[(lambda_literal) (anonymous_function) (anonymous_initializer) (object_literal) (getter) (setter)] @scope
(class_declaration ${BASES})
(object_declaration ${BASES})
(call_expression . (_) @callee)
(infix_expression . (_) @receiver . (identifier) @callee)

(class_parameter (identifier) @field . ${TYPE} @declared)
(parameter (identifier) @variable . (_) @declared)
(variable_declaration (identifier) @variable . (_) @declared)
(property_declaration (variable_declaration . (identifier) @variable .) "=" . (_) @value)
(lambda_parameters (variable_declaration . (identifier) @variable .))
(for_statement (variable_declaration . (identifier) @variable .))
(multi_variable_declaration (variable_declaration . (identifier) @variable .))
(import (qualified_identifier)) @import
`,
  steps: {
    navigation_expression: [0, -1],
    call_expression: [0, CALL],
    unary_expression: ["argument"],
    parenthesized_expression: [0],
    as_expression: ["right", CALL],
    user_type: [0],
  },
  names: /^([\p{L}_][\p{L}\p{N}_]*|`[^`.]+`|this@\w+|super<\w+>)$/u,
  rewrite: (chain) =>
    joinArgumentLists(chain)
      .replace(/^super<\w+>/, "<super>")
      .replace(/^this@(\w+)/, `$1.${CALL}`),
  // An extension function is a method of its receiver, and `expect` and `actual` classes are parts of one class.
  openClasses: true,
  reopens: true,
  preprocess: (source) =>
    source
      // The grammar wants a member to end before the brace that closes its class, and a constructor on its class's line.
      .replace(/(?<=[\w)}"'\]?]) \}/g, ";}")
      .replace(/(?<=\bclass \w+(?:<.*>)?)\n((?:\s*(?:@?\w+))*?\s*constructor)\(/g, (_, words) => `(\n${blank(words)}`),
  parts(node) {
    const children = node.namedChildren;
    const typeAt = (at: number) => (/^(user|nullable)_type$/.test(children[at]?.type ?? "") ? children[at] : undefined);
    const parameters = children.findIndex((child) => child?.type === "function_value_parameters");
    const body = children.find((child) => /_body$|^block$/.test(child?.type ?? ""));
    if (node.type !== "function_declaration") return { body };
    const owner = node.parent?.type === "source_file" ? typeAt(parameters - 2) : undefined;
    return { body, owner, returns: typeAt(parameters + 1) };
  },
  exported: (_name, _signature, node) => !/\b(private|internal)\b/.test(modifiersOf(node)),
  dispatch(name, modifiers, { parent }) {
    const isStatic = parent?.type === "source_file" || parent?.parent?.type === "companion_object";
    return name === "constructor" || isStatic || /\bprivate\s/.test(modifiers) ? "fixed" : undefined;
  },
  imports(text) {
    const [, module, name, alias] = /import\s+(\S+)\.(\*|[^\s.;]+)(?:\s+as\s+([^\s;]+))?/.exec(text) ?? [];
    return module && name ? [{ module, name, ...(name !== "*" && { local: alias ?? name }) }] : [];
  },
};
