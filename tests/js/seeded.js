/** Whole numbers below a limit, the same ones on every run. */
export function seeded(seed) {
  return (limit) => (seed = (seed * 48271) % 2147483647) % limit;
}
