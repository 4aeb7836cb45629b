import { posix } from "node:path";
import { ancestors, type Language } from "../language.js";

export const bash: Language = {
  grammar: "bash",
  query: `
(function_definition name: (_) @name) @function
(command name: (command_name (word) @callee))
(command name: (_) @_c . argument: (_) @module @all (#any-of? @_c "source" "."))
`,
  steps: {},
  names: /^[\w:-]+$/,
  exported: (name) => !name.startsWith("_"),
  locate(module, from) {
    // A leading variable or substitution most often stands for the script's folder or one above it.
    const path = module.replace(/^.*(\$\w+|[)}])"?\//, "");
    return ancestors(from).map((dir) => posix.join(dir, path));
  },
  sees: () => false,
};
