import { html } from "lit-html";
import { api } from "../api.js";
import { plural } from "../format.js";
import { navigate, pathUnder } from "../router.js";
import { observed, profileNamed, state } from "../store.js";
import { openForm } from "../ui/dialog.js";
import { textField } from "../ui/fields.js";
import { notice } from "../ui/states.js";
import { toast } from "../ui/toast.js";

/** @type {Record<string, boolean>} By profile. */
export const erasing = observed(Object.create(null));

/**
 * Erase a profile and its history, once the person has typed its name.
 * @param {string} name
 */
export async function eraseProfile(name) {
  const draft = observed({ typed: "" });
  const confirmed = await openForm({
    title: `Erase ${name}?`,
    action: "Erase for good",
    danger: true,
    valid: () => draft.typed.trim() === name,
    // Deleting is quick and may be refused; erasing a long history is neither.
    async submit() {
      if (profileNamed(name)) await api.delete(`/profiles/${name}`);
      return true;
    },
    view: () => [
      html`<p class="muted">
        Its keys, settings, memory, skills, sessions, attachments, tasks, schedules and usage are
        removed from the data folder, and so are its own workspace and the copies of the database
        that upgrades made. Folders and backups elsewhere stay.
      </p>`,
      notice({ kind: "warning", text: "This cannot be undone." }),
      textField({
        label: `Type ${name} to confirm`,
        mono: true,
        value: draft.typed,
        onInput: (text) => (draft.typed = text),
      }),
    ],
  });
  if (!confirmed) return;
  erasing[name] = true;
  try {
    if (state.profile === name) await navigate(pathUnder("default", "data"), { replace: true });
    const { sessions } = await api.post(`/profiles/${name}/erase`, { confirm: name });
    for (const key of Object.keys(localStorage)) {
      if (key.startsWith(`hatstand-draft:${name}:`)) localStorage.removeItem(key);
    }
    toast(`Erased ${name} and ${plural(sessions, "session")}`);
  } finally {
    erasing[name] = false;
  }
}
