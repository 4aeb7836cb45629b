import { posix } from "node:path";
import { groupBy } from "#engine";

/** Source languages that the graph has no grammar for. Markup, styles and settings are not source. */
const EXTENSIONS = {
  Assembly: "asm",
  Astro: "astro",
  Clojure: "clj cljs cljc",
  COBOL: "cob cbl",
  Crystal: "cr",
  CUDA: "cu cuh",
  Dart: "dart",
  Elixir: "ex exs",
  Elm: "elm",
  Erlang: "erl hrl",
  "F#": "fs fsx",
  Fortran: "f f90 f95 f03",
  Groovy: "groovy",
  Haskell: "hs lhs",
  Julia: "jl",
  "Jupyter notebooks": "ipynb",
  Lisp: "lisp el scm rkt",
  Lua: "lua luau",
  Nim: "nim",
  "Objective-C or MATLAB": "m mm",
  OCaml: "ml mli",
  Pascal: "pas",
  Perl: "pl pm",
  PowerShell: "ps1 psm1",
  R: "r",
  Solidity: "sol",
  SQL: "sql",
  Svelte: "svelte",
  Verilog: "v sv",
  "Visual Basic": "vb",
  Vue: "vue",
  Zig: "zig",
};

export interface UnsupportedFiles {
  language: string;
  paths: string[];
}

/** The language with the most files first. */
export function unsupportedAmong(paths: readonly string[], exists: (path: string) => boolean): UnsupportedFiles[] {
  const languages = new Map(
    Object.entries(EXTENSIONS).flatMap(([name, list]) => list.split(" ").map((end) => [`.${end}`, name])),
  );
  const languageOf = (path: string) => languages.get(posix.extname(path).toLowerCase()) ?? "";
  const groups = groupBy(paths.filter((path) => languageOf(path) && exists(path)).sort(), languageOf);
  return [...groups].map(([language, paths]) => ({ language, paths })).sort((a, b) => b.paths.length - a.paths.length);
}
