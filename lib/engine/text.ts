/** Cuts the middle out of `text` so that it has at most `limit` characters and is well formed. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text.toWellFormed();
  const notice = (cut: number): string => `\n[… ${cut} characters cut …]\n`;
  const kept = Math.max(0, limit - notice(text.length).length);
  const head = truncate(text, Math.ceil(kept / 2));
  const tail = text.slice(text.length - Math.floor(kept / 2)).replace(/^[\udc00-\udfff]/, "");
  return (head + notice(text.length - head.length - tail.length) + tail).toWellFormed();
}

/** The start of `text`, in at most `length` characters. It never ends in half of a surrogate pair. */
export function truncate(text: string, length: number): string {
  return text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

/** `text` on one line of at most `limit` characters. */
export function oneLine(text: string, limit: number): string {
  const line = text.trim().replace(/\s+/g, " ");
  return line.length <= limit ? line : `${truncate(line, limit - 1)}…`;
}

/** Spells out the characters that would move a terminal's cursor, change its state or reorder a line. */
export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, (char) => {
    const hex = char.charCodeAt(0).toString(16);
    return hex.length > 2 ? `\\u${hex}` : `\\x${hex.padStart(2, "0")}`;
  });
}

export function plural(count: number, noun: string): string {
  // The first `toLocaleString` of a process takes 10 ms.
  const digits = Number.isSafeInteger(count)
    ? String(count).replace(/\B(?=(\d{3})+$)/g, ",")
    : count.toLocaleString("en-US");
  return `${digits} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatBytes(bytes: number): string {
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export function answerText({ value, unit }: { value: string; unit?: string }): string {
  return unit && !value.endsWith(unit) ? `${value} ${unit}` : value;
}

/** The greatest length to which texts can be cut, so that together they take at most `total`. */
export function evenLimit(lengths: readonly number[], total: number): number {
  let [left, limit] = [total, total];
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    limit = Math.floor(left / (lengths.length - index));
    if (length > limit) break;
    left -= length;
  }
  return limit;
}

export function firstFew(items: readonly string[], most: number, separator: string): string {
  return items.slice(0, most).join(separator) + (items.length > most ? ` and ${items.length - most} more` : "");
}

/** A pattern that matches exactly this text. */
export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
