/** For a run that was given no `--seed`. */
export function randomSeed(): number {
  return Math.floor(Math.random() * 2 ** 31);
}
