import { clientNames, clientOf, isShown } from "../clients/view.js";
import { may } from "../roles.js";
import { navigate, pathTo, switchProfile } from "../router.js";
import { state } from "../store.js";
import { openPicker, optionButton } from "../ui/picker.js";
import { profileItems } from "./marks.js";

/** The present client comes first. Without any client there are no headings. */
function groupedItems() {
  const clients = clientNames();
  if (!clients.length) return profileItems(state.profile);
  return [...new Set([clientOf(state.profile), ...clients, null])].flatMap((client) => {
    const profiles = state.profiles.filter((profile) => profile.client === client);
    const group = client ?? "Your own";
    return profileItems(state.profile, profiles).map((item) => ({
      ...item,
      group,
      keywords: group,
    }));
  });
}

/** @param {HTMLElement} anchor */
export const openSwitcher = (anchor) =>
  openPicker(anchor, "Switch profile", () => ({
    label: "Search profiles",
    items: groupedItems().filter(({ value }) => isShown(value)),
    hidden: groupedItems().filter(({ value }) => !isShown(value)),
    hiddenNoun: "other profile",
    onPick: switchProfile,
    footer: may("owner")
      ? [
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
        ]
      : undefined,
  }));
