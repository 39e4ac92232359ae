/**
 * The address, if it is one that a model's text may link to. A relative one would point into
 * Hatstand itself, so it is not.
 * @param {string} address
 */
export function safeAddress(address) {
  if (!URL.canParse(address)) return null;
  const url = new URL(address);
  return ["http:", "https:", "mailto:"].includes(url.protocol) ? url.href : null;
}
