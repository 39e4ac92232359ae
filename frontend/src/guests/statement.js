// A summary of a client's monthly statement, and the way to the one that is printed.

import { html, nothing } from "lit-html";
import { clientOf } from "../clients/view.js";
import { compactNumber, plural } from "../format.js";
import { remote } from "../remote.js";
import { may } from "../roles.js";
import { pathTo } from "../router.js";
import { local, state } from "../store.js";
import { button } from "../ui/button.js";
import { icon } from "../ui/icon.js";
import { page, section } from "../ui/layout.js";
import { emptyState, loaded, notice } from "../ui/states.js";
import { tokensOf } from "../usage/amounts.js";
import { monthField } from "../usage/month-field.js";
import { breakdown, cost, tile } from "../usage/page.js";
import { months } from "../usage/periods.js";

const LARGEST_TASKS = 20;

export function view() {
  const client = clientOf(state.profile);
  if (!client) return page({ title: "Statement" }, noClient());
  const choice = local("statement", () => ({ month: months(new Date())[0].value }));
  const path = `/clients/${encodeURIComponent(client)}/statement?month=${choice.month}`;
  return page(
    { title: "Statement", actions: monthField(choice.month, (month) => (choice.month = month)) },
    loaded(remote(path, { on: ["profiles"] }), (/** @type {Api.Statement} */ statement) => [
      section(
        {
          title: statement.client,
          text: `Covers ${statement.profiles.map(({ key }) => key).join(", ")}. The full statement adds every session, approval and host.`,
        },
        formats(`/api${path}`),
      ),
      summary(statement),
    ]),
  );
}

const noClient = () =>
  emptyState({
    icon: "scroll-text",
    title: "This profile has no client",
    text: "Say whom a profile is for, and that client gets a statement for each month.",
    action: button({ label: "Open the settings", href: pathTo("settings", "general") }),
  });

/** @param {string} address */
const formats = (address) =>
  html`<div class="row wrap">
    <a class="button primary" href="${address}&format=html" target="_blank"
      >${icon("external-link")}Open to print</a
    >
    ${button({ label: "CSV", icon: "download", href: `${address}&format=csv`, download: true })}
    ${button({ label: "JSON", icon: "download", href: address, download: true })}
  </div>`;

/** @param {Api.Statement} statement */
function summary({ total, tasks, models, people, approvals, hosts, outside_sandbox }) {
  const reached = hosts.filter(({ passed }) => passed).length;
  const href = `${pathTo("settings")}?field=prices`;
  const warnings = [
    outside_sandbox.length && {
      text: "Some work ran outside the sandbox. The full statement lists it.",
    },
    total.unpriced_requests && {
      text: `The cost leaves out ${plural(total.unpriced_requests, "request")} with no known price.`,
      action: may("owner") ? button({ label: "Set a price", small: true, href }) : nothing,
    },
  ];
  const denied = approvals.filter(({ allowed }) => !allowed).length;
  const label = (/** @type {Api.Spending} */ row) => row.label;
  const byTask = tasks.length > LARGEST_TASKS ? "Largest tasks" : "By task";
  return [
    warnings.map((warning) => (warning ? notice({ kind: "warning", ...warning }) : nothing)),
    html`<div class="columns usage-tiles">
      ${tile("Cost", cost(total), `${compactNumber(tokensOf(total))} tokens`)}
      ${tile("People", people.length, people.map(({ name }) => name).join(", "))}
      ${tile("Decisions", approvals.length.toLocaleString(), `${denied} denied`)}
      ${tile("Hosts reached", reached, `${hosts.length - reached} refused`)}
    </div>`,
    total.requests
      ? [
          breakdown("Task", tasks.slice(0, LARGEST_TASKS), label, byTask),
          breakdown("Model", models, label),
        ]
      : nothing,
  ];
}
