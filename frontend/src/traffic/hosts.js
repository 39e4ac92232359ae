import { html, nothing } from "lit-html";
import { repeat } from "lit-html/directives/repeat.js";
import { api, messageOf, query } from "../api.js";
import { discardDraft, localDraft } from "../drafts.js";
import { plural, relativeTime } from "../format.js";
import { remote } from "../remote.js";
import { pathTo } from "../router.js";
import { local, state } from "../store.js";
import { button, whileBusy } from "../ui/button.js";
import { textField } from "../ui/fields.js";
import { section } from "../ui/layout.js";
import { paged } from "../ui/paged.js";
import { badge, emptyState, loaded } from "../ui/states.js";
import { attempt, toast } from "../ui/toast.js";
import { monthField } from "../usage/month-field.js";
import { hostName, sizes } from "./marks.js";
import { networkChoice } from "./network.js";

/** @type {(host: string, profile?: string) => Promise<unknown>} */
const allow = (host, profile) => api.post("/traffic/allowed", { host }, { profile });

/** @param {string} host */
async function remove(host) {
  const { profile } = state;
  await api.delete(`/traffic/allowed${query({ host })}`);
  toast(`Removed ${host}`, { action: { label: "Undo", run: () => allow(host, profile) } });
}

/** @param {Api.VisitedHost} visited */
function visitedRow(visited) {
  const { host, entry, listed_as, passed, refused, last_at } = visited;
  const used = passed ? `${plural(passed, "connection")} · ${sizes(visited)} · ` : "";
  return html`<li class="traffic-row row" data-testid="visited-host">
    <div class="grow">
      <a href="${pathTo("traffic", "log")}${query({ host })}">${hostName(visited)}</a>
      ${refused ? badge(`${refused.toLocaleString()} refused`, { kind: "danger", icon: "ban" }) : nothing}
      <p class="meta">${used}${relativeTime(last_at)}</p>
    </div>
    ${
      listed_as
        ? badge("Listed", { kind: "success", icon: "check" })
        : visited.is_model
          ? badge("Model", { icon: "sparkles" })
          : button({ label: "Always allow", small: true, onClick: () => allow(entry) })
    }
  </li>`;
}

export function visitedHosts() {
  // The server knows which month it is in the profile's time zone.
  const choice = local("traffic month", () => ({ month: "" }));
  const { first, rows, more } = paged(`hosts ${choice.month}`, "hosts", (cursor) =>
    remote(`/traffic/hosts${query({ month: choice.month || null, cursor, limit: 20 })}`, {
      on: ["traffic", "profiles"],
    }),
  );
  return section(
    {
      title: "Hosts used",
      actions: monthField(choice.month || first.data?.month, (month) => (choice.month = month)),
    },
    loaded(first, () =>
      rows.length
        ? html`<ul class="list">
              ${repeat(rows, ({ entry }) => entry, visitedRow)}
            </ul>
            ${more}`
        : emptyState({
            icon: "globe",
            text: "No traffic in this month. Each host that a model, command, agent or MCP server reaches is listed here.",
          }),
    ),
  );
}

function addForm() {
  const form = localDraft("allowed host", { host: "" });
  const failure = local("allowed host failure", () => ({ text: "" }));

  async function submit() {
    try {
      await allow(form.host);
      discardDraft(form);
    } catch (error) {
      failure.text = messageOf(error);
    }
  }

  return html`<form class="traffic-add" @submit=${whileBusy(submit)}>
    ${textField({
      label: "Add a host",
      hint: "Such as example.com, *.example.com, example.com:443 or 127.0.0.1:5432.",
      value: form.host,
      error: failure.text || null,
      mono: true,
      onInput(host) {
        form.host = host;
        failure.text = "";
      },
    })}
    ${button({ label: "Add", submit: true, disabled: !form.host.trim() })}
  </form>`;
}

/** @param {string} host */
const allowedRow = (host) =>
  html`<li class="traffic-row row" data-testid="allowed-host">
    <span class="grow mono">${host}</span>
    ${button({ label: "Remove", small: true, onClick: () => remove(host) })}
  </li>`;

/** @param {"ask" | boolean} network */
const chooseNetwork = (network) =>
  attempt(() => api.patch(`/profiles/${state.profile}`, { sandbox: { network } }));

export const allowedHosts = () =>
  section(
    {
      title: "Allowed hosts",
      text: "Commands, agents and MCP servers reach these without asking. The profile's model endpoints and MCP URLs need no entry.",
    },
    loaded(
      remote("/traffic/allowed", { on: ["profiles"] }),
      (/** @type {Api.AllowedHosts} */ { hosts, network }) => [
        hosts.length
          ? html`<ul class="list">
              ${repeat(hosts, (host) => host, allowedRow)}
            </ul>`
          : nothing,
        addForm(),
        networkChoice(network, chooseNetwork),
      ],
    ),
  );
