/** @param {string} text */
const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * The items that hold every typed word, whatever its case and accents, in their own order.
 * @template {{label: string, detail?: string | null, keywords?: string}} T
 * @param {T[]} items
 * @param {string} search
 */
export function matching(items, search) {
  const words = fold(search).split(/\s+/).filter(Boolean);
  if (!words.length) return items;
  return items.filter(({ label, detail, keywords }) => {
    const text = fold(`${label} ${detail ?? ""} ${keywords ?? ""}`);
    return words.every((word) => text.includes(word));
  });
}
