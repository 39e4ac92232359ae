// Choosing several sessions.

import { local, redraw, state } from "../store.js";

/**
 * It ends when the list changes, so that an action never reaches a row that is out of sight.
 * @param {Session[]} sessions
 */
export function selectionIn(sessions) {
  const selection = local(`selection ${state.scope} ${JSON.stringify(state.filter)}`, () => ({
    active: false,
    ids: /** @type {Set<string>} */ (new Set()),
    last: "",
  }));

  return {
    active: selection.active,
    has: (/** @type {string} */ id) => selection.ids.has(id),
    chosen: () => sessions.filter(({ id }) => selection.ids.has(id)),
    start: () => (selection.active = true),
    end: () => void Object.assign(selection, { active: false, ids: new Set(), last: "" }),

    /** With `range`, every row between this one and the one toggled before follows it. */
    toggle(/** @type {string} */ id, range = false) {
      const ids = sessions.map((session) => session.id);
      const ends = [
        ids.indexOf(id),
        ids.indexOf(range && ids.includes(selection.last) ? selection.last : id),
      ];
      const change = selection.ids.has(id) ? "delete" : "add";
      for (const each of ids.slice(Math.min(...ends), Math.max(...ends) + 1))
        selection.ids[change](each);
      Object.assign(selection, { active: true, last: id });
      redraw();
    },
  };
}

/** @typedef {ReturnType<typeof selectionIn>} Selection */
