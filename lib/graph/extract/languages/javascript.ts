import { posix } from "node:path";
import type { Node } from "web-tree-sitter";
import { ancestors, CALL, fixedIfPrivateOrStatic, type Language, SELF, SUPER } from "../language.js";

const ENDINGS = [".ts", ".tsx", ".js", ".jsx", ".d.ts", "/index.ts", "/index.tsx", "/index.js", "/index.jsx"];
const REQUIRE = `(call_expression function: (identifier) @_f arguments: (arguments (string) @module) (#eq? @_f "require"))`;

/** `returns` matches a return type, where the grammar has them. */
export function scriptQuery(returns: string): string {
  const lambda = `[(arrow_function ${returns} body: (_) @body) (function_expression ${returns} body: (_) @body)]`;
  // What `memo(() => …)` and its like give is nearly always a function, where it stands at the top of a file.
  const wrapped = `(lexical_declaration (variable_declarator name: (identifier) @name value: (call_expression function: (_) @_f
    arguments: (arguments [(arrow_function body: (_) @body) (function_expression body: (_) @body)] .))) @function
    (#match? @_f "^(React[.])?[A-Za-z]+$"))`;
  return `
(program ${wrapped})
(export_statement ${wrapped})
(class_declaration name: (_) @name) @class
(variable_declarator name: (identifier) @name value: (class body: (_) @body)) @class
(function_declaration name: (_) @name ${returns}) @function
(generator_function_declaration name: (_) @name) @function
(variable_declarator name: (identifier) @name value: ${lambda}) @function
(class_body (method_definition name: [(property_identifier) (private_property_identifier)] @name ${returns}) @method)
(variable_declarator name: (identifier) @name value: (object)) @container
(variable_declarator name: (identifier) value: (object (method_definition name: (property_identifier) @name) @method))
(variable_declarator name: (identifier) value: (object (pair key: (property_identifier) @name value: ${lambda}) @method))
[(arrow_function) (function_expression) (generator_function)] @scope
(object (method_definition) @scope)

(call_expression function: (_) @callee)
(new_expression constructor: (_) @callee)

(variable_declarator name: (identifier) @variable value: (_) @value)
(assignment_expression left: (member_expression object: (this)) @variable right: (_) @value)
(arrow_function parameter: (identifier) @variable)
(for_in_statement left: (identifier) @variable)
(array_pattern (identifier) @variable)
(pair_pattern value: (identifier) @variable)
(shorthand_property_identifier_pattern) @variable

(import_statement source: (_) @module)
(import_statement (import_clause (identifier) @default_import) source: (_) @module)
(import_statement (import_clause (namespace_import (identifier) @local)) source: (_) @module)
(import_statement (import_clause (named_imports (import_specifier name: (_) @imported alias: (_)? @local))) source: (_) @module)
(export_statement (export_clause (export_specifier name: (_) @imported alias: (_)? @local)) source: (_) @module)
(export_statement (namespace_export (_) @local) source: (_) @module)
(export_statement "*" @all source: (_) @module)
(export_statement (export_clause (export_specifier name: (_) @export)) !source)
(export_statement (export_clause (export_specifier name: (_) @value alias: (_) @variable)) !source)
(export_statement "default" @default [(identifier) @value @export (class_declaration name: (_) @value) (function_declaration name: (_) @value)])
(call_expression function: (import) arguments: (arguments (string) @module))
(variable_declarator name: (identifier) @local value: ${REQUIRE})
(variable_declarator name: (object_pattern (shorthand_property_identifier_pattern) @imported) value: ${REQUIRE})
`;
}

export const JSX = `
(jsx_opening_element name: (_) @callee (#match? @callee "^[A-Z]"))
(jsx_self_closing_element name: (_) @callee (#match? @callee "^[A-Z]"))
`;

export const javascript: Language = {
  family: "script",
  grammar: "javascript",
  query: `${scriptQuery("")}${JSX}
(class_heritage (_) @base)
(field_definition property: (_) @name value: (arrow_function body: (_) @body)) @method
(field_definition property: (_) @field value: (_) @value)
(formal_parameters [(identifier) @variable (assignment_pattern left: (identifier) @variable)])
(assignment_expression left: (_) @default right: (identifier) @value @export (#eq? @default "module.exports"))
(assignment_expression left: (_) @_to right: (object (shorthand_property_identifier) @export) (#eq? @_to "module.exports"))
(assignment_expression left: (member_expression object: (_) @_to property: (_) @name @export)
  right: [(arrow_function body: (_) @body) (function_expression body: (_) @body)] (#match? @_to "^(module.)?exports$")) @function
(assignment_expression left: (member_expression object: (member_expression object: (identifier) @owner property: (_) @_p) property: (_) @name)
  right: (function_expression body: (_) @body) (#eq? @_p "prototype")) @method
`,
  steps: {
    member_expression: ["object", "property"],
    call_expression: ["function", CALL],
    new_expression: ["constructor", CALL],
    await_expression: [0],
    non_null_expression: [0],
    parenthesized_expression: [0],
  },
  keywords: { this: SELF, super: SUPER },
  aliased: /^(@|[~#]|[\w-]+\/)/,
  exported(name, signature, node) {
    if (/^(private|protected) /.test(signature) || name.startsWith("#")) return false;
    return isExported(node);
  },
  dispatch: (name, modifiers) =>
    name === "constructor" || name.startsWith("#") ? "fixed" : fixedIfPrivateOrStatic(modifiers),
  reexports: ({ type }) => type === "export_statement",
  locate(module, from) {
    const alias = /^[@~]\/(.*)/.exec(module)?.[1];
    if (alias) return ancestors(from).flatMap((dir) => [`src/${alias}`, alias].flatMap((to) => spellings(dir, to)));
    return module.startsWith(".") ? spellings(posix.dirname(from), module) : [];
  },
};

/** TypeScript is imported by the name of the JavaScript that it compiles to. */
function spellings(folder: string, module: string): string[] {
  const path = posix.join(folder, module);
  const [, stem, flavour] = /^(.*)\.([mc]?)[jt]sx?$/.exec(path) ?? [];
  if (stem) return [`${stem}.${flavour}ts`, `${stem}.tsx`, path, `${stem}.d.${flavour}ts`];
  return ENDINGS.map((ending) => posix.normalize(path + ending));
}

function isExported({ type, parent }: Node): boolean {
  if (/method|field|pair|signature/.test(type) && type !== "function_signature") return true;
  return (type === "variable_declarator" ? parent?.parent : parent)?.type === "export_statement";
}
