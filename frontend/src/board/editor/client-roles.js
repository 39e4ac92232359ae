// The editor's roles once there are clients: a set of profiles for each client that it serves.

import { html, nothing } from "lit-html";
import { api, query } from "../../api.js";
import { clientOf, shownClient } from "../../clients/view.js";
import { local, state } from "../../store.js";
import { button } from "../../ui/button.js";
import { section } from "../../ui/layout.js";
import { openPicker } from "../../ui/picker.js";
import { mapRole, roleField } from "../roles.js";

/** @param {string | null} client */
const titleOf = (client) => client ?? "Your own tasks";

/**
 * @param {Workflow} workflow As it is saved.
 * @param {(write: () => Promise<Workflow>) => Promise<unknown>} save
 */
export function clientRoles({ id, name, mappings }, save) {
  const added = local(`added clients ${id}`, () => ({
    clients: /** @type {(string | null)[]} */ ([]),
  }));
  const served = new Set(mappings.flatMap(({ profiles }) => profiles.map(clientOf)));
  const listed = new Set([...served, ...added.clients]);
  if (clientOf(state.profile) || !listed.size) listed.add(clientOf(state.profile));
  const rest = [...new Set(state.profiles.map(({ client }) => client))].filter(
    (client) => !listed.has(client),
  );

  /** @type {(client: string | null, mapping: Api.Mapping) => View} */
  function roleOf(client, { reference, locations, profiles }) {
    const profile = profiles.find((each) => clientOf(each) === client) ?? null;
    // A role that is named after one client's profile goes by its first step.
    const agent_name = profiles.includes(reference.agent_name)
      ? (locations[0].split(" › ")[1] ?? "Default")
      : reference.agent_name;
    const role = { workflow_id: id, workflow: name, agent_name, reference, locations, profile };
    const theirs = state.profiles.filter((each) => each.client === client);
    return roleField(role, profile, (picked) => save(() => mapRole(role, picked)), theirs);
  }

  /** @param {string | null} client */
  async function remove(client) {
    added.clients = added.clients.filter((each) => each !== client);
    if (served.has(client))
      await save(() => api.delete(`/workflows/${id}/mappings${query({ client })}`));
  }

  /** @param {string | null} client */
  const group = (client) =>
    html`<div
      class="card stack"
      role="group"
      aria-label=${titleOf(client)}
      data-testid="client-roles"
    >
      <div class="row">
        <h3 class="grow truncate">${titleOf(client)}</h3>
        ${
          listed.size > 1
            ? button({
                label: `Stop using it for ${client ?? "your own tasks"}`,
                icon: "x",
                iconOnly: true,
                small: true,
                onClick: () => remove(client),
              })
            : nothing
        }
      </div>
      <div class="columns">${mappings.map((mapping) => roleOf(client, mapping))}</div>
    </div>`;

  const choices = rest.map((client) => ({ label: titleOf(client), value: client }));
  /** @param {HTMLElement} anchor */
  const addClient = (anchor) =>
    openPicker(anchor, "Use it for", () => ({
      label: "Search clients",
      items: shownClient() ? [] : choices,
      hidden: shownClient() ? choices : [],
      hiddenNoun: "other client",
      onPick: (client) => (added.clients = [...added.clients, client]),
    }));

  return section(
    {
      title: "Roles",
      text: "A task gets the profiles of its own client. These choices are saved at once.",
      actions: rest.length
        ? button({ label: "Add a client", icon: "plus", small: true, onClick: addClient })
        : nothing,
    },
    html`<div class="stack tight">${[...listed].map(group)}</div>`,
  );
}
