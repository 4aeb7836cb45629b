// Web addresses in text, in the form in which they are requested.
import { percentDecoded } from "./secrets.js";

/** Opens the preview of a call to an address that nobody gave the model. */
export const MADE_UP = "# The agent wrote this address itself, so what it has read could be sent to";

const ADDRESS = /https?:\/\/[^\s<>"`]+/gi;
/** As people type them: `nodejs.org/api/fs.html`. */
const WITHOUT_SCHEME = /(?<![\w@./:-])(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}(?::\d+)?(?:\/[^\s<>"`]*)?/gi;
/** For each text, so that a huge page cannot tie up a worker. */
const MAX_ADDRESSES = 5000;
const MIN_ECHO_LENGTH = 8;
const MIN_PATH_ECHO_LENGTH = 20;

/** `hosts` are as `--allow-host` takes them: a name or `*.domain`, with or without a port. */
export function isAllowedHost(url: URL, hosts: readonly string[]): boolean {
  return hosts.some((host) => {
    const [name = "", port] = host.toLowerCase().split(":");
    const named = name.startsWith("*.") ? url.hostname.endsWith(name.slice(1)) : url.hostname === name;
    return named && (port === undefined || port === portOf(url));
  });
}

function portOf(url: URL): string {
  return url.port || (url.protocol === "https:" ? "443" : "80");
}

/** A fragment is never sent, so it is no part of an address. */
export function normalizeUrl(address: string): string | undefined {
  return URL.parse(address.replace(/#.*/s, ""))?.href;
}

/** Where trailing punctuation may belong to an address, returns both forms. */
export function addressesIn(text: string): string[] {
  const found =
    text
      .replaceAll("](", "] (")
      .replace(/([,;|])(?=https?:)/g, "$1 ")
      .match(ADDRESS) ?? [];
  return [...new Set([...new Set(found)].slice(0, MAX_ADDRESSES).flatMap(readingsOf))];
}

export function typedAddressesIn(text: string): string[] {
  const bare = (text.match(WITHOUT_SCHEME) ?? []).flatMap((rest) => [`https://${rest}`, `http://${rest}`]);
  return [...addressesIn(text), ...bare.flatMap(readingsOf)];
}

function readingsOf(found: string): string[] {
  // Markdown escapes the brackets in a link.
  const whole = found.slice(0, 4000).replace(/\\([()_*[\]])/g, "$1");
  // A closing bracket or quote can end it anywhere, and other punctuation only after its last letter or digit.
  const ends = whole.matchAll(/[)\]}'”’»。，、）]|[.,;:!?*_|](?=[^\p{L}\p{N}]{0,8}$)/gu);
  const cut = [...ends].slice(0, 8).map(({ index }) => index);
  return [whole, ...cut.map((at) => whole.slice(0, at))].flatMap((reading) => normalizeUrl(reading) ?? []);
}

/** Whether a search engine may have made this result out of the query, and so out of the model's own text. */
export function echoesQuery(address: string, query: string): boolean {
  const words = plain(query);
  const carrier = words.length >= MIN_PATH_ECHO_LENGTH ? address : (URL.parse(address)?.search ?? "");
  return repeats(words, address) || plain(carrier).includes(words);
}

/** Whether a server may have made this link or redirect out of the address that it was asked for. */
export function echoesRequest(address: string, request: URL): boolean {
  const values = [...request.searchParams].flat().filter((value) => value.length >= MIN_ECHO_LENGTH);
  return repeats(plain(request.href), address) || values.some((value) => plain(address).includes(plain(value)));
}

function repeats(text: string, address: string): boolean {
  return text.includes(plain(address).replace(/^https?:\/\/|\/$/g, ""));
}

/** Decoded twice, for an address inside another. */
function plain(text: string): string {
  return percentDecoded(percentDecoded(text))
    .replace(/[+\s]+/g, " ")
    .trim()
    .toLowerCase();
}
