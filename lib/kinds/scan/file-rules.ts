// What a scan makes of a file by its path and its size. The plan and the estimate both follow these.

/** In characters. Models review longer input worse, however large their window. */
export const MAX_SHARE_LENGTH = 60_000;
/** The start of a deleted file is enough to say what it was. */
export const DELETED_LINES = 100;
/** The most that a reviewer's tools open. */
const MAX_SOURCE_BYTES = 2 * 1024 * 1024;
const MAX_DATA_BYTES = 512 * 1024;
const GENERATED =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum)$|\.(lock|min\.(js|css)|(js|css)\.map)$/;
const SOURCE =
  /\.([cm]?[jt]sx?|py[iw]?|rb|php|go|rs|java|kts?|scala|groovy|gradle|[ch](pp|xx|\+\+)?|cc|hh|cs|fs|vb|mm?|swift|dart|lua|p[lm]|r|jl|exs?|erl|hs|ml|clj|zig|sol|sh|bash|zsh|ps[dm]?1|bat|cmd|sql|tf|vue|svelte)$|(^|\/)(Dockerfile|Makefile)$/i;
/** Text that is run or obeyed, and that may also be a large dump of data. */
const MARKUP = /\.(html?|css|xml|svg|json|ya?ml|toml|ini|cfg|conf|md|txt)$/i;

/** Whether the file is code, which is never skipped for its size. */
export function isSource(path: string, bytes?: Uint8Array): boolean {
  return SOURCE.test(path) || String.fromCharCode(...(bytes?.subarray(0, 2) ?? [])) === "#!";
}

export function isGenerated(path: string): boolean {
  return GENERATED.test(path);
}

export function isMarkup(path: string): boolean {
  return MARKUP.test(path);
}

/** The size of the largest such file that is reviewed. */
export function maxBytesOf(path: string): number {
  return isSource(path) ? MAX_SOURCE_BYTES : MAX_DATA_BYTES;
}
