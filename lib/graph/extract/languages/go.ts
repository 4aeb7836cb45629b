import { posix } from "node:path";
import { CALL, type Language } from "../language.js";

const RESULT = `result: [(parameter_list . (parameter_declaration type: (_) @returns))
  [(type_identifier) (pointer_type) (qualified_type) (generic_type)] @returns]?`;

export const go: Language = {
  grammar: "go",
  query: `
(package_clause (_) @namespace)
(type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @class
(type_spec name: (_) @name type: (_) @_is (#not-match? @_is "^struct")) @type
(type_alias name: (_) @name) @type
(function_declaration name: (_) @name ${RESULT}) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name ${RESULT}) @method
(method_elem name: (_) @name ${RESULT}) @method
[(func_literal) (function_type)] @scope
(field_declaration !name type: (_) @base)
(interface_type (type_elem (_) @base))
(call_expression function: (_) @callee)
(composite_literal type: [(type_identifier) (qualified_type)] @callee)

(field_declaration name: (_) @field type: (_) @declared)
(parameter_declaration name: (_) @variable type: (_) @declared)
(var_spec name: (_) @variable type: (_) @declared)
(var_spec name: (_) @variable !type value: (expression_list . (_) @value))
(short_var_declaration left: (expression_list . (_) @variable) right: (expression_list . (_) @value))
(range_clause left: (expression_list (_) @variable))
(import_spec) @import
`,
  steps: {
    selector_expression: ["operand", "field"],
    call_expression: ["function", CALL],
    composite_literal: ["type", CALL],
    unary_expression: ["operand"],
    parenthesized_expression: [0],
  },
  openClasses: true,
  structural: true,
  exported: (name) => /^\p{Lu}/u.test(name),
  imports(text) {
    const [, alias, module = ""] = /^(\S+)?\s*["`](.*)["`]$/.exec(text) ?? [];
    return [alias === "." ? { module, name: "*" } : { module, local: alias ?? packageName(module) }];
  },
  inPackage(module, { path, facts }) {
    const folder = posix.dirname(path);
    return folder === "."
      ? module.includes("/") && facts.namespace === packageName(module)
      : module.endsWith(`/${folder}`) || (module === folder && module.includes("/"));
  },
  sees: (file, other) =>
    posix.dirname(file.path) === posix.dirname(other.path) && file.facts.namespace === other.facts.namespace,
};

function packageName(module: string): string {
  return posix.basename(module.replace(/[/.]v\d+$/, ""));
}
