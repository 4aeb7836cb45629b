import { posix } from "node:path";
import type { Import } from "../facts.js";
import { ancestors, CALL, type Language, SELF } from "../language.js";

const ROOTS = ["lib.rs", "main.rs"];

export const rust: Language = {
  grammar: "rust",
  query: `
(struct_item name: (_) @name) @class
(enum_item name: (_) @name) @class
(trait_item name: (_) @name) @type
(type_item name: (_) @name) @type
(impl_item type: (_) @name) @container
(mod_item name: (_) @name body: (_)) @container
(function_item name: (_) @name return_type: (_)? @returns) @function
(function_signature_item name: (_) @name return_type: (_)? @returns) @function
(closure_expression) @scope
(impl_item trait: (_) @base)
(trait_item bounds: (trait_bounds (_) @base))
(call_expression function: (_) @callee)
(struct_expression name: (_) @callee)

(field_declaration name: (_) @field type: (_) @declared)
(parameter pattern: (identifier) @variable type: (_) @declared)
(closure_parameters (identifier) @variable)
(let_declaration pattern: (identifier) @variable type: (_) @declared)
(let_declaration pattern: (identifier) @variable !type value: (_) @value)
(for_expression pattern: (identifier) @variable)
(use_declaration argument: (_) @import)
(mod_item name: (_) @module @local !body)
`,
  steps: {
    field_expression: ["value", "field"],
    scoped_identifier: ["path", "name"],
    scoped_type_identifier: ["path", "name"],
    call_expression: ["function", CALL],
    struct_expression: ["name", CALL],
    generic_function: ["function"],
    generic_type: ["type"],
    reference_expression: ["value"],
    await_expression: [0],
  },
  keywords: { self: SELF, Self: SELF },
  openClasses: true,
  separator: "::",
  exported: (_name, signature) => signature.startsWith("pub "),
  reexports: ({ text }) => text.startsWith("pub "),
  imports: uses,
  locate(module, from, exists) {
    const [first = "", ...rest] = module.split("::");
    const crate = ancestors(from).find((dir) => ROOTS.some((root) => exists(posix.join(dir, root))));
    return startsOf(first, from, crate ?? posix.dirname(from), exists).flatMap((start) => {
      const folder = posix.join(start, ...rest.map((part) => (part === "super" ? ".." : part)));
      return [`${folder}.rs`, ...["mod.rs", ...ROOTS].map((name) => posix.join(folder, name))];
    });
  },
};

/** A plain name is a module inside this one, one at the crate's root, or a crate in a folder of its name. */
function startsOf(name: string, from: string, crate: string, exists: (path: string) => boolean): string[] {
  const own = from.replace(/(^|\/)(mod|lib|main)\.rs$|\.rs$/, "") || ".";
  if (name === "crate") return [crate];
  if (name === "self" || name === "super") return [posix.join(own, name === "self" ? "." : "..")];
  if (/^([A-Z]|(std|core|alloc)$)/.test(name)) return [posix.join(own, name)];
  const folders = [...new Set([name, name.replaceAll("_", "-")])];
  const crates = ancestors(crate).flatMap((dir) => folders.map((folder) => posix.join(dir, folder, "src")));
  return [posix.join(own, name), posix.join(crate, name), ...crates.filter((dir) => exists(`${dir}/lib.rs`))];
}

/** Flattens a tree such as `a::{b as c, d::*}`. */
function uses(tree: string): Omit<Import, "line">[] {
  const found: Omit<Import, "line">[] = [];
  const open: string[][] = [];
  for (const [, text = "", mark] of `${tree.replace(/\/\/.*/g, "")},`.matchAll(/([^{},]*)([{},])/g)) {
    const [written = "", alias] = text.trim().split(/\s+as\s+/);
    const own = written.split("::").filter(Boolean);
    if (mark === "{") open.push(own);
    else if (written) {
      const path = [...open.flat(), ...own].filter((part, at) => part !== "self" || at === 0);
      const name = path.pop() ?? "";
      const local = name === "*" ? {} : { local: alias ?? name };
      found.push(path.length ? { module: path.join("::"), name, ...local } : { module: name, ...local });
    }
    if (mark === "}") open.pop();
  }
  return found;
}
