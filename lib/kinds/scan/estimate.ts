// What a scan would send and cost, from the lengths of its files' changes.
import { formatCost, NO_TOKENS, plural, sumBy, type Tokens } from "#engine";
import { pack, SCANNER } from "./briefs.js";

/** In characters: a reviewer's tools, and its task apart from the change. */
const BRIEFING_LENGTH = 5500;
/** Code with its lines' numbers is denser than prose. */
const CHARACTERS_PER_TOKEN = 3.5;
/** The two ends of the range: a reviewer that ends in its first reply, and one that reads around for long. */
const QUICK = { steps: 1, output_tokens: 200, read_tokens: 0 };
const THOROUGH = { steps: 10, output_tokens: 1000, read_tokens: 3000 };

export interface ScanEstimate {
  /** `from` is null when everything would be read. */
  range: { branch: string; from: string | null; to: string };
  files: number;
  /** The changed files that no reviewer would be given. */
  skipped: number;
  /** One reviewer reads each. */
  shares: number;
  /** Of the reviewers' first requests together. */
  input_tokens: number;
  /** Null if none is named and no key is set. */
  model: string | null;
  /** Of the reviewers alone. Null if the model has no known price. */
  cost_usd: { low: number; high: number } | null;
  /** Whether verifiers, and fixes, would add to the cost. */
  verify: boolean;
  fix: boolean;
  /** Pieces that an unfinished scan has reviewed. They are counted here, but would not be read again. */
  reviewed_pieces: number;
}

/** The tokens of each reviewer's first request. `lengths` are those of the files' excerpts, in order. */
export function requestsOf(lengths: readonly number[], room: number): number[] {
  const pieces = lengths.flatMap((length) =>
    Array.from({ length: Math.ceil(length / room) }, (_, index) => Math.min(room, length - index * room)),
  );
  return pack(pieces, (length) => length, room).map((share) =>
    Math.ceil((SCANNER.length + BRIEFING_LENGTH + sum(share)) / CHARACTERS_PER_TOKEN),
  );
}

/** Each step sends the conversation again, and what was sent before is read from the provider's cache. */
export function costRange(
  requests: readonly number[],
  cost: (tokens: Tokens) => number,
): { low: number; high: number } {
  const costOf = (count: number, { steps, output_tokens, read_tokens }: typeof QUICK): number => {
    const added = output_tokens + read_tokens;
    const stepCost = (_: unknown, step: number): number => {
      const input_tokens = count + step * added;
      const cached_tokens = step === 0 ? 0 : input_tokens - added;
      const cache_write_tokens = steps === 1 ? 0 : input_tokens - cached_tokens;
      return cost({ ...NO_TOKENS, input_tokens, output_tokens, cached_tokens, cache_write_tokens });
    };
    return sum(Array.from({ length: steps }, stepCost));
  };
  // Shares are much alike, so one of the mean size stands for them all.
  const mean = Math.round(sum(requests) / Math.max(1, requests.length));
  const total = (reviewer: typeof QUICK): number => Number((requests.length * costOf(mean, reviewer)).toFixed(4));
  return { low: total(QUICK), high: total(THOROUGH) };
}

function sum(numbers: readonly number[]): number {
  return sumBy(numbers, Number);
}

/** `beatCap` is what one beat of a schedule may spend. */
export function estimateText(estimate: ScanEstimate, beatCap = Infinity): string {
  const { range, files, skipped, shares, input_tokens, reviewed_pieces } = estimate;
  const { branch, from, to } = range;
  const place = from
    ? `${branch} (${from === to ? "" : `${from.slice(0, 8)}..`}${to.slice(0, 8)})`
    : `all of ${branch}`;
  const left = skipped > 0 ? ` It skips ${plural(skipped, "file")}.` : "";
  if (shares === 0) return `Nothing to read in ${place}, so no reviewer would be called.${left}`;
  const tokens = Number(input_tokens.toPrecision(2)).toLocaleString("en");
  return [
    `${from ? "This" : "A first"} scan reads ${place}: about ${plural(files, "file")} in ${plural(shares, "share")}, and ${tokens} input tokens.${left}`,
    reviewed_pieces > 0 &&
      `That counts ${plural(reviewed_pieces, "piece")} which an unfinished scan has reviewed already.`,
    costText(estimate),
    beatsText(estimate, beatCap),
    !from &&
      `--from HEAD starts from now instead${estimate.cost_usd ? ", and --max-cost caps the cost" : ", and --max-tokens caps the tokens"}.`,
  ]
    .filter(Boolean)
    .join("\n");
}

function costText({ model, cost_usd, verify, fix }: ScanEstimate): string {
  const extras = [verify && "verifiers", fix && "fixes"].filter(Boolean).join(" and ");
  const more = extras ? ` For each finding, ${extras} add to it.` : "";
  if (!cost_usd)
    return `${model ? `${model} has no known price` : "No model is named"}, so the cost is unknown.${more}`;
  if (cost_usd.high === 0) return `${model} has no cost for its tokens.`;
  return `On ${model} that costs about ${formatCost(cost_usd.low)} to ${formatCost(cost_usd.high)}, by how much the reviewers read around.${more}`;
}

function beatsText({ cost_usd }: ScanEstimate, cap: number): string | undefined {
  if (!cost_usd?.high || cap === Infinity) return undefined;
  const [least, most] = [Math.max(1, Math.ceil(cost_usd.low / cap)), Math.ceil(cost_usd.high / cap)];
  return `At ${formatCost(cap)} a beat, it takes about ${least === most ? "" : `${least} to `}${plural(most, "beat")}.`;
}
