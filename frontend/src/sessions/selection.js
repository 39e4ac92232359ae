// Choosing several sessions, and the bar that acts on them.

import { html } from "lit-html";
import { local, redraw, state } from "../store.js";
import { button } from "../ui/button.js";
import { moveToProject, remove, setArchived } from "./actions.js";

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

/** @param {Selection} selection */
export function selectionBar({ chosen, end }) {
  const sessions = chosen();
  const ids = sessions.map(({ id }) => id);
  const { archived } = state.filter;
  /** @type {(label: string, icon: string, onClick: (trigger: HTMLElement) => unknown) => View} */
  const action = (label, icon, onClick) =>
    button({ label, icon, onClick, iconOnly: true, small: true, disabled: !ids.length });
  return html`<div class="list-bar selecting" role="toolbar" aria-label="Selected sessions">
    <span class="grow truncate" role="status">${ids.length} selected</span>
    ${action("Move selected", "layers", (trigger) => moveToProject(trigger, sessions, end))}
    ${action(
      archived ? "Unarchive selected" : "Archive selected",
      archived ? "archive-restore" : "archive",
      () => setArchived(ids, !archived).then(end),
    )}
    ${action("Delete selected", "trash", () => remove(ids).then(end))}
    ${button({ label: "Stop selecting", icon: "x", iconOnly: true, small: true, onClick: end })}
  </div>`;
}
