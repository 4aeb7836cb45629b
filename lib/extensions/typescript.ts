// Node's module hooks, so that an extension needs no build and no node_modules of its own.
import { readFile } from "node:fs/promises";
import type { LoadHook, ResolveHook } from "node:module";
import { fileURLToPath } from "node:url";

/** A package can import itself by name, so that import is resolved as if this file made it. */
export const resolve: ResolveHook = (specifier, context, next) =>
  next(specifier, specifier === "outlast/extension" ? { ...context, parentURL: import.meta.url } : context);

export const load: LoadHook = async (url, context, next) => {
  if (!/^file:.*\.m?ts$/.test(url)) return next(url, context);
  const filename = fileURLToPath(url);
  const text = new TextDecoder().decode(await readFile(filename));
  if (text.includes("\0")) throw new Error(`${filename} is not UTF-8 text. Save it as UTF-8.`);
  const { transform } = await import("@swc/core");
  const jsc = { parser: { syntax: "typescript" }, target: "es2022" } as const;
  const { code } = await transform(text, { filename, jsc, swcrc: false, sourceMaps: "inline" });
  return { format: "module", source: code, shortCircuit: true };
};
