import { Minimatch } from "minimatch";

/** As in .gitignore: a name with no slash matches at any depth, and a folder stands for all that it holds. */
export function matcherOf(pattern: string): (path: string) => boolean {
  const name = pattern.replace(/\/+$/, "");
  const glob = name.includes("/") ? name.replace(/^\.?\//, "") : `**/${name}`;
  const both = [glob, `${glob}/**`].map((each) => new Minimatch(each, { dot: true, nonegate: true, nocomment: true }));
  return (path) => both.some((each) => each.match(path));
}
