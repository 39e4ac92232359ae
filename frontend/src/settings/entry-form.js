// A dialog for one entry of config.yaml, which may be edited elsewhere while the dialog is open.

import { api } from "../api.js";
import { state } from "../store.js";
import { openForm } from "../ui/dialog.js";

/** @returns {Promise<ProfileOverview>} */
export const savedNow = () => api.get(`/profiles/${state.profile}/settings`);

/**
 * Saves over no entry but the one on show. If it has changed, the fields that were left alone take
 * their new values, and the dialog asks for a second Save.
 * @template Entry
 * @param {object} entry
 * @param {Entry | undefined} entry.saved
 * @param {(overview: ProfileOverview) => Entry | undefined} entry.find
 * @param {(entry?: Entry) => Record<string, unknown>} entry.toFields
 * @param {Record<string, unknown>} entry.draft
 * @param {(over?: Entry) => Promise<unknown>} entry.save
 * @param {Omit<Parameters<typeof openForm>[0], "submit">} form
 */
export function openEntryForm({ saved, find, toFields, draft, save }, form) {
  async function submit() {
    const [before, now] = [saved, find(await savedNow())];
    if (JSON.stringify(now) === JSON.stringify(before)) return save(now);
    saved = now;
    if (!now) throw new Error("It was removed elsewhere. Saving again puts it back.");
    if (!before) throw new Error("It was added elsewhere meanwhile. Saving again replaces that.");
    const [old, changed] = [toFields(before), toFields(now)];
    for (const name of Object.keys(old)) if (draft[name] === old[name]) draft[name] = changed[name];
    throw new Error(
      "It was changed elsewhere. The fields that you did not edit are now up to date. Save again to apply your edits over it.",
    );
  }
  return openForm({ ...form, submit });
}
