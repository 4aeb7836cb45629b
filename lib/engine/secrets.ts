// Keeps the values of credentials out of text.
import { type Credential, credentialsIn, loginsIn, SECRET_VARIABLES } from "./credentials.js";
import type { Variables } from "./models.js";

export type Redactor = (text: string) => string;

/** `value` is masked as `[name]`, where it follows `after` if that is given. */
interface Secret {
  name: string;
  value: string;
  after?: string;
}

/** A shorter key is a placeholder, such as a local server's "none", and masking it would garble ordinary text. */
const MIN_KEY_LENGTH = 8;
/** The shortest password, or truncated part of a secret, that is masked. */
const MIN_PART_LENGTH = 6;
/** The passwords of development set-ups, which are also words of the project's files. */
const PLACEHOLDER =
  /^(my|test|dev|local|dummy|fake)?[_-]?(postgres(ql)?|mysql|mariadb|mongo(db)?|redis|rabbitmq|elastic|minio(admin)?|oracle|docker|root|admin|guest|user|pass(word)?|secret|token|key|change[_-]?(me|it)|example|default|test(ing)?|develop(ment|er)?|production|staging|local(host|stack)?|dummy|placeholder|unused|required|enabled|disabled|undefined)$/i;
const ACCOUNT_NAME = /(USER(NAME)?|DB|DATABASE|NAME)$/i;
/** What `clip`, `oneLine`, a command's log and ripgrep leave where they cut a text. */
const CUT = /\n\[… \d+ (?:characters cut|bytes dropped) …\]\n| \[\.\.\. (?:omitted end|\d+ more match)|…/g;

/** `passed` are the variables of `--pass-env`, which are credentials whatever they look like. */
export function redactor(variables: Variables, passed?: readonly string[]): Redactor {
  const accounts = Object.entries(variables).flatMap(([name, value]) => (ACCOUNT_NAME.test(name) && value) || []);
  return masker(credentialsIn(variables, passed).flatMap((credential) => secretsOf(credential, accounts)));
}

/** Puts `[name]` in place of each value. */
export function maskerFor(secrets: readonly Secret[]): Redactor {
  return masker(secrets.filter(({ value }) => value.length >= MIN_KEY_LENGTH));
}

/** Each string is masked as it is, since in JSON a quote or a newline would hide a secret. */
export function redactDeep<Value>(value: Value, redact: Redactor): Value {
  return JSON.parse(JSON.stringify(value), (_, each) => (typeof each === "string" ? redact(each) : each)) as Value;
}

function secretsOf({ name, value, parts }: Credential, accounts: readonly string[]): Secret[] {
  const logins = loginsIn(value);
  const isOwn = SECRET_VARIABLES.includes(name);
  const isWord = (text: string): boolean =>
    PLACEHOLDER.test(text) || accounts.includes(text) || logins.some(({ user }) => user === text);
  const isDistinctive = (text: string): boolean =>
    text.length >= (isOwn || /^(\d+|[a-z]+)$/.test(text) ? MIN_KEY_LENGTH : MIN_PART_LENGTH) && !isWord(text);

  // A program that reads a key prints it a line at a time, perhaps with a number before each.
  const lines = /\n|\\n/.test(value) ? value.split(/\r?\n|(?:\\r)?\\n/).map((line) => line.trim()) : [];
  const encoded = lines.filter((line) => /^(?=.*[A-Z\d])[\w+/=-]{12,}$/.test(line));
  const anywhere = [value, ...parts, ...parts.map(percentDecoded), ...encoded].filter(isDistinctive);
  const ownLogins = logins.filter(({ password }) => !isWord(password));
  const basic = ownLogins.map(({ user, password }) => base64(percentDecoded(`${user}:${password}`)));
  return [
    ...[...new Set([...anywhere.flatMap(spellingsOf), ...basic])].map((spelling) => ({ name, value: spelling })),
    ...ownLogins.map(({ user, password }) => ({ name, value: password, after: `//${user}:` })),
    { name, value, after: `${name}=` },
  ];
}

/** As it is, in JSON with or without escaped slashes, in a path, in a query, and in Base64. */
export function spellingsOf(secret: string): string[] {
  const json = JSON.stringify(secret).slice(1, -1);
  const spellings = [secret, json, json.replaceAll("/", "\\/"), encodeURIComponent(secret.toWellFormed())];
  // `base64` breaks its lines after 76 characters, and its last four depend on what follows the secret.
  const lines =
    base64(secret)
      .slice(0, -4)
      .match(/.{12,76}/g) ?? [];
  return [...spellings, new URLSearchParams([["", secret]]).toString().slice(1), ...lines];
}

function base64(text: string): string {
  return btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));
}

export function percentDecoded(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) =>
    new TextDecoder().decode(Uint8Array.from(escapes.slice(1).split("%"), (hex) => Number.parseInt(hex, 16))),
  );
}

interface Span {
  name: string;
  start: number;
  end: number;
}

/** All secrets are found in the original text, so that masking one cannot hide the rest of another that overlaps it. */
function masker(secrets: readonly Secret[]): Redactor {
  return (text) => {
    const cuts = [...text.matchAll(CUT)].map(({ index, 0: mark }) => ({ start: index, end: index + mark.length }));
    const spans = secrets.flatMap((secret) => [...occurrences(text, secret), ...remnants(text, secret, cuts)]);
    let masked = "";
    let at = 0;
    for (const { name, start, end } of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
      if (start >= at) masked += `${text.slice(at, start)}[${name}]`;
      at = Math.max(at, end);
    }
    return masked + text.slice(at);
  };
}

function* occurrences(text: string, { name, value, after = "" }: Secret): Generator<Span> {
  const sought = after + value;
  for (let at = text.indexOf(sought); at >= 0; at = text.indexOf(sought, at + sought.length)) {
    const end = at + sought.length;
    // With `PGPASSWORD=pg`, the text `PGPASSWORD=pgpass` holds another value.
    if (!after || !/\w/.test(text.charAt(end))) yield { name, start: at + after.length, end };
  }
}

/** The start of a secret just before a cut, or its end just after one. */
function* remnants(text: string, { name, value, after }: Secret, cuts: Array<Omit<Span, "name">>): Generator<Span> {
  // A URL begins and ends as harmless ones do, and its password is a secret of its own.
  if (after || /:(\/\/|\\\/|%2F)|%3A%2F|-----/.test(value)) return;
  for (const { start, end } of cuts) {
    const before = text.slice(Math.max(0, start - value.length), start);
    const head = before.indexOf(value.slice(0, MIN_PART_LENGTH));
    if (head >= 0 && value.startsWith(before.slice(head)))
      yield { name, start: start - before.length + head, end: start };

    const rest = text.slice(end, end + value.length);
    const tail = rest.lastIndexOf(value.slice(-MIN_PART_LENGTH));
    if (tail >= 0 && value.endsWith(rest.slice(0, tail + MIN_PART_LENGTH)))
      yield { name, start: end, end: end + tail + MIN_PART_LENGTH };
  }
}
