// Which profile a launch dialog starts with, and in what order it lists the others.

/** @typedef {"manual" | "handoff" | "recent" | "current" | "first"} Source */
/** @typedef {{profile: string, source: Source, explicit: boolean}} Resolution */

/** The choices that a launch insists on, even in a step that names another profile. */
const EXPLICIT = ["manual", "handoff", "recent"];

/**
 * The first compatible candidate wins. Null means that nothing can be launched.
 * @param {string[]} compatible
 * @param {string[] | null | undefined} recent Newest first; missing while it is unknown.
 * @param {string | null} [current] The open session's profile.
 * @param {string | null} [handoff]
 * @param {string | null} [manual] What the person picked.
 * @returns {Resolution | null}
 */
export function resolve(compatible, recent, current, handoff, manual) {
  /** @type {[Source, (string | null | undefined)[]][]} */
  const candidates = [
    ["manual", [manual]],
    ["handoff", [handoff]],
    ["recent", recent ?? []],
    ["current", [current]],
    ["first", compatible],
  ];
  for (const [source, names] of candidates) {
    const profile = names.find((name) => name && compatible.includes(name));
    if (profile) return { profile, source, explicit: EXPLICIT.includes(source) };
  }
  return null;
}

/**
 * The selected profile, then the recent ones, then the rest as they came.
 * @param {string[]} compatible
 * @param {string[] | null | undefined} recent
 * @param {string | null} [selected]
 */
export const listed = (compatible, recent, selected) =>
  [...new Set([selected ?? "", ...(recent ?? []), ...compatible])].filter((name) =>
    compatible.includes(name),
  );

/**
 * Replies and events can cross, so the higher revision holds.
 * @template {{revision: number}} T
 * @param {T | undefined} known
 * @param {T} arrived
 */
export const newer = (known, arrived) =>
  known && known.revision > arrived.revision ? known : arrived;
