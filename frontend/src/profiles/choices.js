// What was picked for a session that does not exist yet. The model survives a reload.

import { state, update } from "../store.js";

const PREFIX = "hatstand-model";

/** @param {string} profile */
const keysOf = (profile) =>
  /** @type {const} */ ([
    ["model", `${PREFIX}:${profile}`],
    ["provider", `${PREFIX}-provider:${profile}`],
  ]);

/**
 * @param {string} profile
 * @returns {SessionChoices}
 */
export const savedModelPick = (profile) =>
  Object.fromEntries(keysOf(profile).map(([field, key]) => [field, localStorage.getItem(key)]));

/** @param {SessionChoices} choices */
export function setChoices(choices) {
  update({ choices });
  for (const [field, key] of keysOf(state.profile)) {
    if (choices[field]) localStorage.setItem(key, choices[field]);
    else localStorage.removeItem(key);
  }
}

export function forgetModelPicks() {
  for (const key of Object.keys(localStorage)) {
    if (key.startsWith(PREFIX)) localStorage.removeItem(key);
  }
}
