// Complex arithmetic that stays exact for as long as its numbers are rational.
import { isClose, isWhole, product, type Ratio, raised, ratio, sum, Unreadable } from "./ratio.js";

export interface Scalar {
  re: number;
  im: number;
  exact?: Ratio;
}

const ROUNDING = 1e-12;
/** Past this size, or this ratio of two terms, a real difference could hide in the rounding. */
const FLOAT_RANGE = 1e9;
/** A fraction with a longer denominator may be an irrational number's first digits. */
const SHORT_DENOMINATOR = 10n ** 6n;

export function exactly(exact: Ratio): Scalar {
  return { re: Number(exact.n) / Number(exact.d), im: 0, exact };
}

export function roughly(re: number, im = 0): Scalar {
  if (!Number.isFinite(re + im)) throw new Unreadable();
  // Adding zero clears a negative zero, which would put a root on the wrong branch.
  return { re, im: im + 0 };
}

export const MINUS_ONE = exactly(ratio(-1n));

function size({ re, im }: Scalar): number {
  return Math.hypot(re, im);
}

export function plus(a: Scalar, b: Scalar): Scalar {
  if (a.exact && b.exact) return exactly(sum(a.exact, b.exact));
  const [small, large] = size(a) < size(b) ? [a, b] : [b, a];
  if (small.exact?.n !== 0n && size(small) * FLOAT_RANGE < size(large)) throw new Unreadable();
  return roughly(a.re + b.re, a.im + b.im);
}

export function times(a: Scalar, b: Scalar): Scalar {
  if (a.exact && b.exact) return exactly(product(a.exact, b.exact));
  return roughly(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

export function over(a: Scalar, b: Scalar): Scalar {
  return times(a, power(b, MINUS_ONE));
}

export function power(base: Scalar, exponent: Scalar): Scalar {
  const whole = exponent.exact && isWhole(exponent.exact) ? exponent.exact.n / exponent.exact.d : undefined;
  if (base.exact && whole !== undefined) return exactly(raised(base.exact, whole));
  if (base.im === 0 && exponent.im === 0 && (base.re >= 0 || whole !== undefined))
    return roughly(base.re ** exponent.re);
  const { re, im } = times(exponent, roughly(Math.log(size(base)), Math.atan2(base.im, base.re)));
  return roughly(Math.exp(re) * Math.cos(im), Math.exp(re) * Math.sin(im));
}

/** An odd root of a negative number is real. */
export function root(base: Scalar, degree: Scalar): Scalar {
  if (base.im === 0 && base.re < 0 && degree.re % 2 === 1)
    return times(MINUS_ONE, root(times(MINUS_ONE, base), degree));
  return power(base, power(degree, MINUS_ONE));
}

export function isSameScalar(given: Scalar, wanted: Scalar, tolerance: number): boolean {
  if (given.exact && wanted.exact) return isClose(given.exact, wanted.exact, tolerance);
  const gap = Math.hypot(given.re - wanted.re, given.im - wanted.im);
  if (tolerance > 0) return gap < tolerance * size(wanted);
  const isTelling = size(wanted) < FLOAT_RANGE && ((given.exact ?? wanted.exact)?.d ?? 1n) <= SHORT_DENOMINATOR;
  return isTelling && gap < ROUNDING * size(wanted);
}
