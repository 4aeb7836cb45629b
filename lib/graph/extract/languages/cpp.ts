import { posix } from "node:path";
import { ancestors, blank, CALL, type Language, SELF } from "../language.js";

const FUNCTION = `(function_declarator declarator:
  [(identifier) (field_identifier) (qualified_identifier) (destructor_name) (operator_name)] @name)`;

const ATTRIBUTES = "API|EXPORT|EXTERN|INLINE|NOEXCEPT|CONSTEXPR|NODISCARD|NORETURN|DEPRECATED|OVERRIDE|UNUSED";
const DIRECTIVE_OR_ATTRIBUTE = new RegExp(`^[ \\t]*#.*|\\b[A-Z][A-Z\\d_]{0,40}(?:${ATTRIBUTES})\\b(?![(,.])`, "gm");

const COMMENT = /\/\/.*|\/\*[\s\S]*?\*\//g;
const METHOD = String.raw`\b(operator ?(?:\(\)|[^\w\s(]+)|\w+)\s*\(`;
const VIRTUAL = new RegExp(
  String.raw`\bvirtual\b[^;{}(~]{0,200}?${METHOD}|${METHOD}[^;{}]{0,400}?\b(?:override|final)\b`,
  "g",
);

/** No preprocessor runs, so the macros that by their names stand for attributes are left out: `class LIB_API Log`. */
export function withoutAttributes(source: string): string {
  return source.replace(DIRECTIVE_OR_ATTRIBUTE, (found) => (found.includes("#") ? found : blank(found)));
}

/** A prototype is not a definition: a call leads to the function's body. A pure virtual method has no other. */
export const cpp: Language = {
  grammar: "cpp",
  query: `
(class_specifier name: (type_identifier) @name body: (_)) @class
(struct_specifier name: (type_identifier) @name body: (_)) @class
(union_specifier name: (type_identifier) @name body: (_)) @type
(enum_specifier name: (type_identifier) @name body: (_)) @type
(type_definition type: (_ !name) declarator: (type_identifier) @name) @type
(alias_declaration name: (_) @name) @type
(function_definition type: (_)? @returns declarator: [${FUNCTION} (_ ${FUNCTION}) (_ (pointer_declarator ${FUNCTION}))]) @function
(field_declaration type: (_) @returns declarator: [${FUNCTION} (_ ${FUNCTION})] default_value: (number_literal)) @function
(preproc_function_def name: (_) @name value: (_)? @body) @function
(lambda_expression) @scope
(declaration declarator: (function_declarator) @scope)
(field_declaration declarator: (function_declarator) @scope)
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(call_expression function: (_) @callee)
(new_expression type: (_) @callee)

(field_declaration type: (_) @declared declarator: [(field_identifier) @field (pointer_declarator (field_identifier) @field)])
(parameter_declaration type: (_) @declared declarator: [(identifier) @variable (_ (identifier) @variable)])
(declaration type: (_) @declared declarator: [(identifier) @variable (pointer_declarator (identifier) @variable)
  (init_declarator declarator: [(identifier) @variable (_ (identifier) @variable)])] (#not-eq? @declared "auto"))
(declaration type: (placeholder_type_specifier)
  declarator: (init_declarator declarator: [(identifier) @variable (_ (identifier) @variable)] value: (_) @value))
(preproc_include path: (_) @module @all)
`,
  steps: {
    field_expression: ["argument", "field"],
    qualified_identifier: ["scope", "name"],
    call_expression: ["function", CALL],
    new_expression: ["type", CALL],
    template_function: ["name"],
    template_type: ["name"],
    parenthesized_expression: [0],
  },
  keywords: { this: SELF },
  implicitSelf: true,
  openClasses: true,
  preprocess: withoutAttributes,
  exported: (_name, signature, node) => !/\bstatic /.test(signature) || node.parent?.type === "field_declaration_list",
  virtuals: (text) =>
    [...text.replace(COMMENT, "").matchAll(VIRTUAL)].flatMap(([, first, last]) => first ?? last ?? []),
  locate: (module, from) => ancestors(from).flatMap((dir) => ["", "include"].map((to) => posix.join(dir, to, module))),
  sees: () => true,
};
