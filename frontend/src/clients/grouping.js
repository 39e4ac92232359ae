// Putting several profiles with their clients at once.

import { html } from "lit-html";
import { api } from "../api.js";
import { plural } from "../format.js";
import { refreshProfile } from "../profiles/snapshot.js";
import { observed, state } from "../store.js";
import { button } from "../ui/button.js";
import { openForm } from "../ui/dialog.js";
import { clientField } from "./field.js";
import { hiddenCount } from "./hidden-count.js";
import { shownProfiles } from "./view.js";

/** @param {Record<string, string | null>} profiles */
async function save(profiles) {
  await api.patch("/clients", { profiles });
  await refreshProfile();
}

export function openGrouping() {
  const chosen = observed(/** @type {Record<string, string>} */ ({}));
  /** @param {Profile} profile */
  const row = ({ name, client }) =>
    clientField({
      label: name,
      hint: null,
      value: chosen[name] ?? client,
      unsaved: Object.values(chosen),
      onChange: (picked) => (chosen[name] = picked),
    });
  const others = () => state.profiles.length - shownProfiles().length;
  return openForm({
    title: "Whom is each profile for?",
    action: "Save",
    view: () =>
      html`<p class="muted">
          Tasks and folders pass only between profiles of one client. Under a client's profile, the
          page shows that client alone.
        </p>
        <div class="client-grouping">${shownProfiles().map(row)}</div>
        ${hiddenCount(others(), `${plural(others(), "other profile")}.`)}`,
    submit: () =>
      save(Object.fromEntries(Object.entries(chosen).map(([name, to]) => [name, to || null]))),
  });
}

/** Either answer is stored on the server, so no other browser asks again. */
export const question = () =>
  html`<div class="client-question" data-testid="client-question">
    <p>Do some of your profiles work for clients? Hatstand can keep those apart.</p>
    <div class="row">
      ${button({ label: "Choose clients", small: true, onClick: () => void openGrouping() })}
      ${button({ label: "All are mine", small: true, kind: "ghost", onClick: () => save({}) })}
    </div>
  </div>`;
