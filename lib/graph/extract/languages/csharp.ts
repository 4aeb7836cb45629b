import { CALL, fixedIfPrivateOrStatic, type Language, SELF, SUPER } from "../language.js";

export const csharp: Language = {
  grammar: "c-sharp",
  query: `
(namespace_declaration name: (_) @namespace)
(file_scoped_namespace_declaration name: (_) @namespace)
(class_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(method_declaration returns: (_) @returns name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
(local_function_statement name: (_) @name) @function
(lambda_expression) @scope
(base_list (_) @base)
(invocation_expression function: (_) @callee)
(object_creation_expression type: (_) @callee)

(property_declaration type: (_) @declared name: (_) @field)
(variable_declaration type: (_) @declared (variable_declarator name: (_) @variable) (#not-eq? @declared "var"))
(variable_declaration type: (implicit_type) (variable_declarator name: (_) @variable (_) @value))
(parameter type: (_) @declared name: (_) @variable)
(using_directive) @import
`,
  steps: {
    member_access_expression: ["expression", "name"],
    invocation_expression: ["function", CALL],
    object_creation_expression: ["type", CALL],
    generic_name: [0],
    await_expression: [0],
    parenthesized_expression: [0],
  },
  keywords: { this: SELF, base: SUPER },
  implicitSelf: true,
  openClasses: true,
  reopens: true,
  exported: (_name, signature, node) =>
    /\bpublic /.test(signature) || node.parent?.parent?.type === "interface_declaration",
  dispatch(_name, modifiers, { type }) {
    if (type === "constructor_declaration") return "fixed";
    return fixedIfPrivateOrStatic(modifiers) ?? (/\boverride\s/.test(modifiers) ? undefined : "hides");
  },
  imports(text) {
    const [, local, module, name] = /(\w+)\s*=\s*([\w.]+)\.(\w+)/.exec(text) ?? [];
    if (module) return [{ module, name, local }];
    return [{ module: /([\w.]+)\s*;/.exec(text)?.[1] ?? "", name: "*" }];
  },
  inPackage: (module, { facts }) => facts.namespace === module,
  sees: ({ facts }, { facts: { namespace } }) => !namespace || `${facts.namespace}.`.startsWith(`${namespace}.`),
};
