import { posix } from "node:path";
import { ancestors, CALL, type Language, SELF } from "../language.js";

export const ruby: Language = {
  grammar: "ruby",
  query: `
(class name: (_) @name) @class
(module name: (_) @name) @class
(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
[(block) (do_block)] @scope
(superclass (_) @base)
(call !receiver method: (_) @_m arguments: (argument_list (_) @base) (#any-of? @_m "include" "prepend" "extend"))
(call receiver: (_) @receiver method: (_) @callee)
(call !receiver method: (_) @callee)
(body_statement (identifier) @callee)

(assignment left: (identifier) @variable right: (_) @value)
(assignment left: (instance_variable) @field right: (_) @value)
(method_parameters [(identifier) @variable (_ name: (identifier) @variable)])
(block_parameters (identifier) @variable)
(call !receiver method: (_) @_m arguments: (argument_list (string) @module @all) (#any-of? @_m "require" "require_relative"))
`,
  steps: { call: ["receiver", "method"], scope_resolution: ["scope", "name"] },
  keywords: { self: SELF },
  implicitSelf: true,
  openClasses: true,
  reopens: true,
  exported: (name) => !name.startsWith("_"),
  // A private method does override in Ruby.
  dispatch: (name, _modifiers, { type, parent }) =>
    name === "initialize" || type === "singleton_method" || parent?.parent?.type === "singleton_class"
      ? "fixed"
      : undefined,
  // `Ledger.new` both calls the class and gives an instance, which a variable that holds it must not lose.
  rewrite: (chain, called) => (called ? chain.replace(/\.new$/, "") : chain).replace(/\.new(?=\.|$)/g, `.${CALL}`),
  locate(module, from) {
    const file = `${module.replace(/\.rb$/, "")}.rb`;
    return [posix.join(posix.dirname(from), file), ...ancestors(from).map((dir) => posix.join(dir, "lib", file))];
  },
  sees: () => true,
};
