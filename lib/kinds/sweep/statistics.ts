import { sumBy } from "#engine";

const Z = 1.959964;

/** Observations, grouped by the question that they were made on. */
export type Clusters = ReadonlyArray<readonly number[]>;

interface Interval {
  estimate: number;
  low: number;
  high: number;
}

export function mean(values: readonly number[]): number {
  return sumBy(values, Number) / values.length;
}

/**
 * How many independent observations these are worth: their variance over the cluster-robust variance of their mean.
 * That is never fewer than the questions, which is also the answer when nothing varies and so nothing can be told.
 */
export function effectiveSize(clusters: Clusters): number {
  const values = clusters.flat();
  const [n, count, centre] = [values.length, clusters.length, mean(values)];
  if (count === 1) return n;
  const spread = mean(values.map((value) => (value - centre) ** 2));
  if (spread === 0) return count;
  const between = mean(clusters.map((cluster) => ((mean(cluster) - centre) * cluster.length) ** 2)) * count;
  const variance = (between / n ** 2) * (count / (count - 1));
  // Korn and Graubard's allowance for a variance that is itself estimated from few questions.
  return Math.min(n, Math.max(count, (spread / variance) * (Z / studentT(count - 1)) ** 2));
}

/** The 97.5th percentile, by Fisher's expansion. It is within 1% from three degrees of freedom up. */
function studentT(freedom: number): number {
  const terms = [
    Z,
    (Z ** 3 + Z) / 4,
    (5 * Z ** 5 + 16 * Z ** 3 + 3 * Z) / 96,
    (3 * Z ** 7 + 19 * Z ** 5 + 17 * Z ** 3 - 15 * Z) / 384,
  ];
  return terms.reduce((sum, term, power) => sum + term / freedom ** power, 0);
}

/** Wilson's 95% interval for the share of ones among ones and zeros. */
export function proportion(clusters: Clusters): Interval {
  const [p, n] = [mean(clusters.flat()), effectiveSize(clusters)];
  const shrink = 1 + Z ** 2 / n;
  const margin = Z * Math.sqrt((p * (1 - p)) / n + Z ** 2 / (4 * n ** 2));
  return around(p, (p + Z ** 2 / (2 * n)) / shrink, margin / shrink, 0);
}

/** Agresti and Min's 95% interval for paired outcomes, each 1, 0 or -1. It has width even if no pair differs. */
export function pairedDifference(clusters: Clusters): Interval {
  const values = clusters.flat();
  const [difference, n] = [mean(values), effectiveSize(clusters)];
  const [net, discordant] = [difference * n, mean(values.map(Math.abs)) * n + 1];
  const margin = (Z * Math.sqrt(discordant - net ** 2 / (n + 2))) / (n + 2);
  return around(difference, net / (n + 2), margin, -1);
}

function around(estimate: number, centre: number, margin: number, least: number): Interval {
  return {
    estimate,
    low: Math.max(least, Math.min(estimate, centre - margin)),
    high: Math.min(1, Math.max(estimate, centre + margin)),
  };
}

/** For k from 1 to `repeats`, the chance that at least one of k tries at a question is right. */
export function passAtK(clusters: Clusters, repeats: number): Array<number | null> {
  return allOfK(clusters, repeats, 0).map((allWrong) => (allWrong === null ? null : 1 - allWrong));
}

/** For k from 1 to `repeats`, the chance that all of k tries at a question are right. */
export function passHatK(clusters: Clusters, repeats: number): Array<number | null> {
  return allOfK(clusters, repeats, 1);
}

/** The mean of C(c, k) / C(n, k) over the questions that have k tries, which is unbiased. Null if none has. */
function allOfK(clusters: Clusters, repeats: number, outcome: number): Array<number | null> {
  let live = clusters.map((tries) => ({ n: tries.length, c: tries.filter((each) => each === outcome).length, p: 1 }));
  return Array.from({ length: repeats }, (_, drawn) => {
    live = live.flatMap(({ n, c, p }) => (n > drawn ? { n, c, p: (p * Math.max(0, c - drawn)) / (n - drawn) } : []));
    return live.length > 0 ? mean(live.map(({ p }) => p)) : null;
  });
}
