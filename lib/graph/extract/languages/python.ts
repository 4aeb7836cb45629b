import { posix } from "node:path";
import { ancestors, CALL, type Language, SELF, SUPER } from "../language.js";

export const python: Language = {
  grammar: "python",
  query: `
(class_definition name: (_) @name) @class
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
(function_definition name: (_) @name return_type: (_)? @returns) @function
(lambda) @scope
(call function: (_) @callee)
(decorator [(identifier) (attribute)] @callee)

(assignment left: [(identifier) (attribute)] @variable !type right: (_) @value)
(assignment left: [(identifier) (attribute)] @variable type: (_) @declared)
(as_pattern . (_) @value alias: (_) @variable)
(parameters (identifier) @variable)
(lambda_parameters (identifier) @variable)
(default_parameter name: (_) @variable)
(typed_parameter (identifier) @variable type: (_) @declared)
(typed_default_parameter name: (_) @variable type: (_) @declared)
(for_statement left: (identifier) @variable)
(for_in_clause left: (identifier) @variable)
(pattern_list (identifier) @variable)

(import_statement name: (dotted_name) @import)
(import_statement name: (aliased_import name: (_) @module alias: (_) @local))
(import_from_statement module_name: (_) @module name: (dotted_name) @imported)
(import_from_statement module_name: (_) @module name: (aliased_import name: (_) @imported alias: (_) @local))
(import_from_statement module_name: (_) @module (wildcard_import) @all)
((identifier) @listing (#eq? @listing "__all__"))
`,
  steps: { attribute: ["object", "attribute"], call: ["function", CALL], await: [0], parenthesized_expression: [0] },
  keywords: { self: SELF, cls: SELF, Self: SELF, super: SUPER },
  separator: ".",
  exported: (name) => !name.startsWith("_") || name.endsWith("__"),
  dispatch(name, _modifiers, { parent }) {
    const decorators = parent?.type === "decorated_definition" ? parent.namedChildren : [];
    const isStatic = decorators.some((each) => each?.type === "decorator" && /^@staticmethod\b/.test(each.text));
    const isPrivate = name.startsWith("__") && !name.endsWith("__");
    return isStatic || isPrivate || name === "__init__" || name === "__new__" ? "fixed" : undefined;
  },
  listed({ parent }) {
    const list = parent?.type.endsWith("assignment") ? parent.childForFieldName("right") : undefined;
    if (list?.type !== "list" && list?.type !== "tuple") return undefined;
    const items = list.namedChildren.filter((item) => item?.type !== "comment");
    const names = items.flatMap((item) => /^(["'])([^"']+)\1$/.exec(item?.text ?? "")?.[2] ?? []);
    return names.length === items.length ? names : undefined;
  },
  imports(module) {
    const [top = module] = module.split(".");
    return [{ module: top, local: top }, ...(top === module ? [] : [{ module }])];
  },
  locate(module, from, exists) {
    const name = module.replace(/^\.+/, "");
    const dots = module.length - name.length;
    const above = ancestors(from);
    // An absolute import starts outside every package, so `import json` never means a sibling of that name.
    const roots = dots
      ? above.slice(dots - 1, dots)
      : [...above.filter((dir) => dir === "." || !exists(`${dir}/__init__.py`)), "src"];
    return roots.flatMap((root) => {
      const path = posix.join(root, name.replaceAll(".", "/"));
      return [posix.join(path, "__init__.py"), ...(name ? [`${path}.py`] : [])];
    });
  },
};
