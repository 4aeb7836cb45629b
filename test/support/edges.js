import { parseSources } from "../../dist/lib/graph/extract/parse.js";
import { resolveFile } from "../../dist/lib/graph/extract/resolve.js";

/** The facts of each file of a project given as `{ path: content }`. */
export async function factsOf(files) {
  const sources = Object.entries(files).map(([path, content]) => ({ path, bytes: Buffer.from(content) }));
  return new Map((await parseSources(sources)).map(({ facts }, at) => [sources[at].path, facts]));
}

export function lookupIn(facts) {
  const definers = new Map();
  for (const [path, { definitions }] of facts) {
    for (const { name } of definitions) definers.set(name, (definers.get(name) ?? new Set()).add(path));
  }
  return { facts: (path) => facts.get(path), definers: (name) => [...(definers.get(name) ?? [])] };
}

/** Every edge of a project, with the path of the file that it leaves. */
export async function edgesOf(files) {
  const facts = await factsOf(files);
  const lookup = lookupIn(facts);
  return [...facts].flatMap(([path, own]) => resolveFile(path, own, lookup).edges.map((edge) => ({ path, ...edge })));
}
