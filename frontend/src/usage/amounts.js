/**
 * @typedef {object} Spending
 * @property {string} key
 * @property {string | null} label
 * @property {number} input_tokens
 * @property {number} output_tokens
 * @property {number | null} cost
 * @property {number} unpriced_requests
 * @property {number} requests
 */

/** @param {Spending} spending */
export const tokensOf = (spending) => spending.input_tokens + spending.output_tokens;

/**
 * An unknown price never reads as zero, and neither does a small one.
 * @param {{cost: number | null, unpriced_requests?: number}} spending
 */
export function costText({ cost, unpriced_requests }) {
  if (cost === null) return "unknown";
  const dollars = cost.toLocaleString("en", { style: "currency", currency: "USD" });
  const known = cost > 0 && cost < 0.005 ? "< $0.01" : dollars;
  return unpriced_requests ? `${known} + unknown` : known;
}

/**
 * The least of 1, 2, 5, 10, 20… (or of their tenths and hundredths) that is not below `value`.
 * @param {number} value
 */
export function roundCeiling(value) {
  if (value <= 0) return 1;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 5].find((step) => step * unit >= value) ?? 10);
}
