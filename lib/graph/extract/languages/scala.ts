import type { Import } from "../facts.js";
import { CALL, type Language } from "../language.js";
import { JVM, joinArgumentLists, modifiersOf } from "./jvm.js";

export const scala: Language = {
  ...JVM,
  grammar: "scala",
  packed: true,
  query: `
(package_clause name: (_) @subpackage !body)
(package_clause name: (_) @namespace body: (_))
(package_object name: (_) @subpackage)
(class_definition name: (_) @name) @class
(object_definition name: (_) @name) @class
(enum_definition name: (_) @name) @class
(given_definition name: (_) @name body: (with_template_body)) @class
(trait_definition name: (_) @name) @type
(type_definition name: (_) @name) @type
(function_definition name: (_) @name) @function
(function_declaration name: (_) @name) @function
[(lambda_expression) (case_clause) (for_expression) (instance_expression (template_body))] @scope
(class_definition extend: (extends_clause type: (_) @base))
(object_definition extend: (extends_clause type: (_) @base))
(trait_definition extend: (extends_clause type: (_) @base))
(enum_definition extend: (extends_clause type: (_) @base))
(given_definition name: (_) return_type: (_) @base body: (with_template_body))
(call_expression function: (_) @callee)
(instance_expression . (_) @callee)
(infix_expression left: (_) @receiver operator: (identifier) @callee)
; A method with no parameters is called as a field is read.
(field_expression) @callee

(class_parameter name: (_) @field type: (_) @declared)
(parameter name: (_) @variable type: (_) @declared)
(binding name: (_) @variable type: (_)? @declared)
(lambda_expression parameters: (identifier) @variable)
(enumerator . (identifier) @variable)
(typed_pattern pattern: (identifier) @variable type: (_) @declared)
(case_class_pattern pattern: (identifier) @variable)
(val_definition pattern: (identifier) @variable type: (_)? @declared value: (_) @value)
(var_definition pattern: (identifier) @variable type: (_)? @declared value: (_) @value)
(val_declaration name: (_) @variable type: (_) @declared)
(import_declaration) @import
`,
  steps: {
    field_expression: ["value", "field"],
    call_expression: ["function", CALL],
    instance_expression: [0, CALL],
    generic_function: ["function"],
    generic_type: ["type"],
    parenthesized_expression: [0],
  },
  rewrite: (chain) => joinArgumentLists(chain).replace(/^_root_\./, ""),
  // An extension method is a method of its receiver, and a class can have a version for each platform.
  openClasses: true,
  reopens: true,
  // The grammar lacks `()` inside a pattern.
  preprocess: (source) => source.replace(/\(\)(?<=\bcase [^=\n]{0,200}[(,] ?\(\))/g, "_ "),
  parts(node) {
    const { parent } = node;
    const extension = parent?.type === "extension_definition" && parent.parent?.type === "compilation_unit";
    const receiver = extension ? parent.childForFieldName("parameters")?.namedChild(0) : undefined;
    return { owner: receiver?.childForFieldName("type"), returns: node.childForFieldName("return_type") };
  },
  exported: (_name, _signature, node) => !/\bprivate\b/.test(modifiersOf(node)),
  dispatch: (name, modifiers, { parent }) =>
    name === "this" || parent?.type === "extension_definition" || /\bprivate(\[this\])?\s/.test(modifiers)
      ? "fixed"
      : undefined,
  imports,
};

/** Reads `import a.b.C, d.{E => F, G as H, _}`. */
function imports(text: string): Omit<Import, "line">[] {
  const clauses = text.replace(/^import\s+|\/\/.*|\b_root_\./g, "").matchAll(/([^\s,{}]+)\.(?:\{([^}]*)\}|([^,.]+))/g);
  return [...clauses].flatMap(([, module = "", selectors, single = ""]) =>
    (selectors ?? single).split(",").flatMap((selector) => {
      const [name = "", local = name] = selector.trim().split(/\s*=>\s*|\s+as\s+/);
      if (name === "_" || name === "*") return { module, name: "*" };
      return !name || local === "_" || /^given\b/.test(name) ? [] : { module, name, local };
    }),
  );
}
