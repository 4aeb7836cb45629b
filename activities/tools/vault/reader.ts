import { oneLine, plural, ToolError, type VaultAccess } from "#engine";
import type { SectionRef, Vault, VaultDocument } from "../../../lib/store/vault.js";
import { masked, personalData, type Span } from "./pii.js";

const DAY_MS = 86_400_000;
const STALE_DAYS = 30;
const WITHHELD = "[withheld]";

export interface VaultExcerpt {
  /** As `memory_read` takes it. */
  ref: string;
  /** The ref, the breadcrumbs, the source and the age. */
  label: string;
  /** Undefined if `--pii refuse` withholds it. */
  text: string | undefined;
  /** The kinds of personal data in it. */
  kinds: string[];
}

/** The only way to read the vault: all text that it returns has passed the run's PII policy. */
export class VaultReader {
  constructor(
    private readonly vault: Vault,
    private readonly access: VaultAccess,
  ) {}

  async documents(): Promise<Array<() => string>> {
    return (await this.vault.documents()).map((document) => () => this.label(document.id, document));
  }

  /** The document's own line, and one for each section. */
  async outline(id: string): Promise<{ heading: string; lines: Array<() => string> }> {
    const heading = this.label(id, await this.document(id));
    const lines = (await this.vault.sections(id)).map(({ number, trail, text }) => () => {
      const name = this.line(trail.at(-1) ?? "(no heading)");
      return `${"  ".repeat(Math.max(0, trail.length - 1))}${id}#${number} ${name} (${plural(text.length, "character")})`;
    });
    return { heading, lines };
  }

  async excerpt({ document: id, number }: SectionRef): Promise<VaultExcerpt> {
    const document = await this.document(id);
    const near = await this.vault.sections(id, number - 1, number + 1);
    const [before, own, after] = [-1, 0, 1].map((step) => near.find((section) => section.number === number + step));
    if (!own) throw new ToolError(`${id} has no section ${number}. memory_read with ${id} lists them.`);

    // Scanned with its neighbours, because a section boundary can split a number, or a value from its label.
    const offset = before?.text.length ?? 0;
    const spans = this.spans((before?.text ?? "") + own.text + (after?.text ?? ""))
      .map(({ kind, start, end }) => ({ kind, start: start - offset, end: end - offset }))
      .filter(({ start, end }) => end > 0 && start < own.text.length);
    const ref = `${id}#${number}`;
    const kinds = [...new Set(spans.map(({ kind }) => kind))];
    return { ref, label: this.label(ref, document, own.trail), text: this.applyPolicy(own.text, spans)?.trim(), kinds };
  }

  async search(query: string, limit: number, documents?: readonly string[]): Promise<VaultExcerpt[]> {
    for (const id of documents ?? []) await this.document(id);
    return Promise.all((await this.vault.search(query, limit, documents)).map((place) => this.excerpt(place)));
  }

  /** For a title, heading or URL. Shortened after the scan, which would miss a truncated number. */
  line(text: string): string {
    return oneLine(this.applyPolicy(text, this.spans(text)) ?? WITHHELD, 200);
  }

  private async document(id: string): Promise<VaultDocument> {
    const document = await this.vault.find(id);
    if (document) return document;
    throw new ToolError(`The vault has no document ${oneLine(id, 40)}. memory_read with no ref lists them.`);
  }

  private label(ref: string, { title, url, tags, filed_at }: VaultDocument, trail: readonly string[] = []): string {
    const days = Math.floor((Date.now() - filed_at) / DAY_MS);
    const crumbs = [...new Set([title, ...trail])].filter(Boolean).map((crumb) => this.line(crumb));
    const facts = [
      url ? this.line(url) : "a note",
      tags && `tags: ${this.line(tags)}`,
      days > 0 ? `kept ${plural(days, "day")} ago` : "kept today",
      url && days >= STALE_DAYS && "stale",
    ];
    return `${ref} ${crumbs.join(" › ") || "(no title)"} (${facts.filter(Boolean).join(", ")})`;
  }

  private spans(text: string): Span[] {
    return this.access.pii === "off" ? [] : personalData(text, this.access);
  }

  /** An IP address alone is masked and not refused: most are a server's. */
  private applyPolicy(text: string, spans: readonly Span[]): string | undefined {
    const isRefused = this.access.pii === "refuse" && spans.some(({ kind }) => kind !== "IP");
    return isRefused ? undefined : masked(text, spans);
  }
}
