// How a profile is shown wherever it is named: its logo on its own colour, and always its name.

import { html, nothing } from "lit-html";
import { shownProfiles } from "../clients/view.js";
import { profileNamed } from "../store.js";
import { hasLogo, logo } from "../ui/icon.js";
import { badge } from "../ui/states.js";

/**
 * For `.style=` on an element of the class "tinted", which then takes that profile's colours.
 * @param {string | null | undefined} name
 */
export function hueOf(name) {
  const profile = profileNamed(name);
  return profile ? `--hue: ${profile.hue}` : "";
}

/** Of its first and last word, since a client's profiles often begin alike. @param {string} name */
function initials(name) {
  const [first, ...rest] = name.split(/[-_ ]+/).map((word) => [...word][0] ?? "");
  return first + (rest.at(-1) ?? "");
}

/** @param {string | null | undefined} name */
export function profileAvatar(name) {
  const profile = profileNamed(name);
  const initial = profile && !hasLogo(profile.logo) ? initials(profile.name) : null;
  return html`<span
    class="avatar tinted"
    aria-hidden="true"
    data-initial=${initial ?? nothing}
    .style=${hueOf(name)}
    >${initial ? nothing : logo(profile?.logo)}</span
  >`;
}

/** @param {string | null | undefined} name */
export const profileChip = (name) =>
  name
    ? html`<span class="profile-chip tinted" .style=${hueOf(name)}>
        <span class="truncate">${name}</span>
      </span>`
    : badge("No profile");

/**
 * Rows for a picker, whose values are the profiles' names.
 * @param {string | null} [selected]
 * @returns {import("../ui/picker.js").PickerItem[]}
 */
export const profileItems = (selected, profiles = shownProfiles()) =>
  profiles.map(({ name, default_model, ready, enabled }) => ({
    label: name,
    value: name,
    name,
    detail: default_model,
    lead: profileAvatar(name),
    trail: ready
      ? nothing
      : enabled
        ? badge("Not ready", { kind: "warning", icon: "triangle-alert" })
        : badge("Off"),
    selected: name === selected,
    testid: "profile-option",
  }));
