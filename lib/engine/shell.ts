/** `text` as one word of a POSIX shell's command. It holds no escape, so `--allow` patterns can still be matched against it. */
export function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`;
}
