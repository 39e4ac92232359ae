// The one control that shows everything.

import { html, nothing } from "lit-html";
import { showEverything } from "../profiles/snapshot.js";
import { state } from "../store.js";
import { whileBusy } from "../ui/button.js";
import { icon } from "../ui/icon.js";
import { lazy } from "../ui/lazy.js";
import { clientOf, shownClient } from "./view.js";

const grouping = lazy(() => import("./grouping.js"));

/** False for a guest, who is told of no other profile. */
export function hasOthers() {
  const client = clientOf(state.profile);
  return Boolean(client) && state.profiles.some((profile) => profile.client !== client);
}

export function clientToggle() {
  if (state.asksAboutClients) return grouping(({ question }) => question());
  if (!hasOthers()) return nothing;
  const client = shownClient();
  const waiting = client ? state.inboxElsewhere : 0;
  return html`<button
    class="nav-link client-toggle"
    data-testid="client-toggle"
    title=${client ? "Show everything" : `Show only ${clientOf(state.profile)}`}
    @click=${whileBusy(() => showEverything(Boolean(client)))}
  >
    ${icon(client ? "lock" : "eye")}
    <span class="grow truncate">${client ? `Only ${client}` : "Showing everything"}</span>
    ${waiting ? html`<span class="meta">${waiting} elsewhere</span>` : nothing}
  </button>`;
}
