import { blank, type Language } from "../language.js";
import { JSX, javascript, scriptQuery } from "./javascript.js";

const RETURNS = "return_type: (_)? @returns";

/** As in `interface Box<in out T>`. */
const VARIANCE = /(?:in out|in|out) (?=[A-Z_])(?<=[<,]\s{0,40}[a-z ]{3,7})/g;
/** The indent of a generic call signature that follows a type with no semicolon, and would be read as its arguments. */
const OVERLOAD =
  / (?=<(?:\n|(?:const )?[A-Z]\w*(?:,|>\(| extends | =)))(?<=(?:[\w\])}"]|[^=]>)\n *(?:\/\*(?:[^*]|\*(?!\/)){0,4000}\*\/\n *)?)/g;

export const typescript: Language = {
  ...javascript,
  preprocess: (source) => source.replace(VARIANCE, blank).replace(OVERLOAD, ";"),
  grammar: "typescript",
  query: `${scriptQuery(RETURNS)}
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(internal_module name: (identifier) @name) @container
(function_signature name: (_) @name ${RETURNS}) @function
(abstract_method_signature name: (property_identifier) @name ${RETURNS}) @method
(interface_body (method_signature name: (property_identifier) @name ${RETURNS}) @method)
(class_body (method_signature name: (property_identifier) @name ${RETURNS}) @method)
(public_field_definition name: (_) @name value: (arrow_function ${RETURNS} body: (_) @body)) @method
(extends_clause value: (_) @base)
(implements_clause (_) @base)
(extends_type_clause type: (_) @base)
[(function_type) (constructor_type)] @scope

(variable_declarator name: (identifier) @variable type: (_) @declared value: (_)? @value)
(variable_declarator name: (identifier) @variable !type !value)
(required_parameter pattern: (identifier) @variable type: (_)? @declared)
(optional_parameter pattern: (identifier) @variable type: (_)? @declared)
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @field type: (_) @declared)
(public_field_definition name: (_) @field type: (_) @declared)
(public_field_definition name: (_) @field !type value: (_) @value)
(interface_body (property_signature name: (_) @field type: (_) @declared))
`,
};

export const tsx: Language = { ...typescript, grammar: "tsx", query: typescript.query + JSX };
