// The count of what the view of one client hides.

import { html, nothing } from "lit-html";
import { showEverything } from "../profiles/snapshot.js";
import { button } from "../ui/button.js";
import { shownClient } from "./view.js";

/**
 * @param {number} count
 * @param {string} text Says what is hidden.
 */
export const hiddenCount = (count, text) =>
  count > 0 && shownClient()
    ? html`<p class="hidden-count" data-testid="hidden-count">
        <span class="meta">${text}</span>
        ${button({ label: "Show everything", kind: "ghost", small: true, onClick: () => showEverything(true) })}
      </p>`
    : nothing;
