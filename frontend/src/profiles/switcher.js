import { html } from "lit-html";
import { navigate, pathTo, switchProfile } from "../router.js";
import { state } from "../store.js";
import { icon } from "../ui/icon.js";
import { openPicker, optionButton } from "../ui/picker.js";
import { profileAvatar, profileItems } from "./marks.js";

/** @param {HTMLElement} anchor */
export const openSwitcher = (anchor) =>
  openPicker(anchor, "Switch profile", () => ({
    label: "Search profiles",
    items: profileItems(state.profile),
    onPick: switchProfile,
    footer: [
      optionButton({
        label: `Edit ${state.profile}`,
        icon: "settings",
        run: () => navigate(pathTo("settings")),
      }),
      optionButton({
        label: "New profile",
        icon: "plus",
        run: () => navigate(pathTo("new-profile")),
      }),
    ],
  }));

export const profileSwitcher = () =>
  html`<button
    class="profile-switcher"
    data-testid="profile-switcher"
    title="Switch profile"
    aria-haspopup="dialog"
    @click=${(/** @type {{currentTarget: HTMLElement}} */ event) => openSwitcher(event.currentTarget)}
  >
    ${profileAvatar(state.profile)}
    <span class="truncate">${state.profile}</span>
    ${icon("chevrons-up-down", "muted")}
  </button>`;
