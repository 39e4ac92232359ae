// Exporting and erasing a client as a whole.

import { html, nothing } from "lit-html";
import { api } from "../api.js";
import { clientOf, isClientShown, shownClient } from "../clients/view.js";
import { plural } from "../format.js";
import { remote } from "../remote.js";
import { navigate, pathUnder } from "../router.js";
import { state } from "../store.js";
import { button } from "../ui/button.js";
import { section } from "../ui/layout.js";
import { toast } from "../ui/toast.js";
import { confirmByName } from "./erase.js";
import { row } from "./row.js";

/** @param {Api.Client} client */
const pathOf = ({ name }) => `/clients/${encodeURIComponent(name)}`;

export const clientList = () => remote("/clients", { on: ["profiles"] });

/**
 * Without the deleted profiles of others.
 * @param {Api.DataFolder} folder
 */
export function ofShownClient(folder) {
  if (!shownClient()) return folder;
  const deleted_profiles = shownClients().flatMap((client) => client.deleted_profiles);
  return { ...folder, deleted_profiles };
}

function shownClients() {
  /** @type {Api.Client[]} */
  const clients = clientList().data?.clients ?? [];
  return clients.filter(({ name }) => isClientShown(name));
}

export function clientsSection() {
  const shown = shownClients();
  if (!shown.length) return nothing;
  return section(
    {
      title: "Hand over or erase a client",
      text: "The export holds an archive of each of its profiles, and its tasks. It holds no keys.",
    },
    html`<ul class="list">
      ${shown.map(clientRow)}
    </ul>`,
  );
}

/** @param {Api.Client} client */
function clientRow(client) {
  const { name, profiles, deleted_profiles: deleted } = client;
  const missing = deleted.length ? `To export it, restore or erase ${deleted.join(", ")}.` : "";
  const download = { label: "Export", icon: "download" };
  return row(name, [profiles.join(", "), missing].filter(Boolean).join(". "), [
    missing
      ? button({ ...download, disabled: true })
      : button({ ...download, href: `/api${pathOf(client)}/export`, download: true }),
    button({ label: "Erase client…", icon: "trash", onClick: () => void erase(client) }),
  ]);
}

/** @param {Api.Client} client */
async function erase(client) {
  const { name } = client;
  const profiles = [...client.profiles, ...client.deleted_profiles];
  const isHere = clientOf(state.profile) === name;
  const erased = await confirmByName(
    name,
    html`<p class="muted">
      Its tokens are revoked. Its profiles (${profiles.join(", ")}) are removed from the data folder
      with their keys, memory, sessions, schedules, usage and tasks, uncommitted files included.
      Workflows stay, and so do folders and backups elsewhere.
    </p>`,
    () => api.post(`${pathOf(client)}/erase`, { confirm: name, wait: false }),
  );
  if (!erased) return;
  for (const profile of profiles) localStorage.removeItem(`hatstand-board:${profile}`);
  if (isHere) await navigate(pathUnder("default", "data"), { replace: true });
  toast(`Erasing ${name} and ${plural(erased.sessions, "session")}`);
}
