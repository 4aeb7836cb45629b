// Exact fractions, because floats take 10^20 + 1 for 10^20.

/** `d` is positive. They are not reduced. */
export interface Ratio {
  n: bigint;
  d: bigint;
}

/** The text is no mathematics that these rules can evaluate, so it equals only the same text. */
export class Unreadable extends Error {}

/** Bounds the work that an answer such as 9^9^9 can cause. */
const MAX_BITS = 8192;
const LIMIT = 1n << BigInt(MAX_BITS);

export function readable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Unreadable) return undefined;
    throw error;
  }
}

function abs(n: bigint): bigint {
  return n < 0n ? -n : n;
}

export function ratio(n: bigint, d = 1n): Ratio {
  if (d === 0n || abs(n) > LIMIT || abs(d) > LIMIT) throw new Unreadable();
  return d < 0n ? { n: -n, d: -d } : { n, d };
}

/** Of digits with no sign, such as `12`, `.5` or `1.5e-7`. */
export function decimal(text: string): Ratio {
  const [mantissa = "", exponent = "0"] = text.toLowerCase().split("e");
  const [whole = "", fraction = ""] = mantissa.split(".");
  return product(ratio(BigInt(whole + fraction)), raised(ratio(10n), BigInt(exponent) - BigInt(fraction.length)));
}

export function sum(a: Ratio, b: Ratio): Ratio {
  return ratio(a.n * b.d + b.n * a.d, a.d * b.d);
}

export function product(a: Ratio, b: Ratio): Ratio {
  return ratio(a.n * b.n, a.d * b.d);
}

export function raised({ n, d }: Ratio, exponent: bigint): Ratio {
  const times = abs(exponent);
  if (BigInt((abs(n) | d).toString(2).length) * times > MAX_BITS) throw new Unreadable();
  return exponent < 0n ? ratio(d ** times, n ** times) : ratio(n ** times, d ** times);
}

export function isWhole({ n, d }: Ratio): boolean {
  return n % d === 0n;
}

/** `tolerance` is a share of `wanted`. */
export function isClose(given: Ratio, wanted: Ratio, tolerance: number): boolean {
  const share = decimal(String(Math.abs(tolerance)));
  return abs(given.n * wanted.d - wanted.n * given.d) * share.d <= share.n * abs(wanted.n) * given.d;
}
