import { navigate, pathTo, switchProfile } from "../router.js";
import { state } from "../store.js";
import { openPicker, optionButton } from "../ui/picker.js";
import { profileItems } from "./marks.js";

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
