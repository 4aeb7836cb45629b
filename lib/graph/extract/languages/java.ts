import { CALL, fixedIfPrivateOrStatic, type Language } from "../language.js";
import { JVM } from "./jvm.js";

export const java: Language = {
  ...JVM,
  grammar: "java",
  query: `
(package_declaration [(identifier) (scoped_identifier)] @namespace)
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @type
(annotation_type_declaration name: (_) @name) @type
(method_declaration type: (_) @returns name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(lambda_expression) @scope
(superclass (_) @base)
(super_interfaces (type_list (_) @base))
(extends_interfaces (type_list (_) @base))
(method_invocation object: (_) @receiver name: (_) @callee)
(method_invocation !object name: (_) @callee)
(object_creation_expression type: (_) @callee)

(field_declaration type: (_) @declared declarator: (variable_declarator name: (_) @field))
(local_variable_declaration type: (_) @declared declarator: (variable_declarator name: (_) @variable) (#not-eq? @declared "var"))
(local_variable_declaration type: (_) @_is declarator: (variable_declarator name: (_) @variable value: (_) @value) (#eq? @_is "var"))
(formal_parameter type: (_) @declared name: (_) @variable)
(enhanced_for_statement type: (_) @declared name: (_) @variable)
(import_declaration) @import
`,
  steps: {
    field_access: ["object", "field"],
    method_invocation: ["object", "name", CALL],
    object_creation_expression: ["type", CALL],
    generic_type: [0],
    parenthesized_expression: [0],
  },
  exported: (_name, signature, node) => /\bpublic /.test(signature) || node.parent?.type === "interface_body",
  dispatch: (_name, modifiers, { type }) =>
    type === "constructor_declaration" ? "fixed" : fixedIfPrivateOrStatic(modifiers),
  imports(text) {
    const [, module, name] = /([\w.]+)\.(\w+|\*)\s*;/.exec(text) ?? [];
    return module && name ? [{ module, name, ...(name !== "*" && { local: name }) }] : [];
  },
};
