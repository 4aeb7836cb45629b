import { CALL, fixedIfPrivateOrStatic, type Language, SELF, SUPER } from "../language.js";

export const php: Language = {
  grammar: "php",
  query: `
(namespace_definition name: (_) @namespace)
(class_declaration name: (_) @name) @class
(trait_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @type
(function_definition name: (_) @name return_type: (_)? @returns) @function
(method_declaration name: (_) @name return_type: (_)? @returns) @method
[(anonymous_function) (arrow_function)] @scope
(base_clause (_) @base)
(class_interface_clause (_) @base)
(use_declaration [(name) (qualified_name)] @base)
(function_call_expression function: (name) @callee)
(member_call_expression object: (_) @receiver name: (name) @callee)
(nullsafe_member_call_expression object: (_) @receiver name: (name) @callee)
(scoped_call_expression scope: (_) @receiver name: (name) @callee)
(object_creation_expression (name) @callee)

(assignment_expression left: [(variable_name) (member_access_expression)] @variable right: (_) @value)
(simple_parameter type: (_)? @declared name: (_) @variable)
(property_promotion_parameter type: (_) @declared name: (variable_name (name) @field))
(property_declaration type: (_) @declared (property_element (variable_name (name) @field)))
(namespace_use_declaration) @import
`,
  steps: {
    member_access_expression: ["object", "name"],
    member_call_expression: ["object", "name", CALL],
    scoped_call_expression: ["scope", "name", CALL],
    function_call_expression: ["function", CALL],
    object_creation_expression: [0, CALL],
    parenthesized_expression: [0],
  },
  keywords: { $this: SELF, self: SELF, static: SELF, parent: SUPER },
  exported: (_name, signature) => !/\b(private|protected) /.test(signature),
  dispatch: (name, modifiers) => (name === "__construct" ? "fixed" : fixedIfPrivateOrStatic(modifiers)),
  imports(text) {
    const list = text.replace(/^use\s+((function|const)\s+)?\\?|[;}]/g, "");
    const brace = list.indexOf("{");
    return list
      .slice(brace + 1)
      .split(",")
      .map((item) => {
        const [path = "", alias] = item.trim().split(/\s+as\s+/);
        const parts = (list.slice(0, Math.max(0, brace)) + path).split("\\");
        const name = parts.pop();
        return { module: parts.join("."), name, local: alias ?? name };
      });
  },
  inPackage: (module, { facts }) => (facts.namespace ?? "") === module,
  sees: (file, { facts }) => !facts.namespace || file.facts.namespace === facts.namespace,
};
