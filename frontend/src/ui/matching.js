/** @param {string} text */
const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * The items that hold every typed word, whatever its case and accents. Enter takes the first,
 * so a label that is what was typed leads, then those that begin with it.
 * @template {{label: string, detail?: string | null, keywords?: string}} T
 * @param {T[]} items
 * @param {string} search
 */
export function matching(items, search) {
  const words = fold(search).split(/\s+/).filter(Boolean);
  if (!words.length) return items;
  const found = items.filter(({ label, detail, keywords }) => {
    const text = fold(`${label} ${detail ?? ""} ${keywords ?? ""}`);
    return words.every((word) => text.includes(word));
  });
  const typed = words.join(" ");
  /** @type {T[][]} */
  const ranks = [[], [], []];
  for (const item of found) {
    const label = fold(item.label);
    ranks[label === typed ? 0 : label.startsWith(typed) ? 1 : 2].push(item);
  }
  return ranks.flat();
}
