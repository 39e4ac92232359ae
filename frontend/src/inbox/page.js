// Everything that waits for a person, across all profiles.

import { html, nothing } from "lit-html";
import { repeat } from "lit-html/directives/repeat.js";
import { api, query } from "../api.js";
import { hiddenCount } from "../clients/hidden-count.js";
import { shownClient, wideScope } from "../clients/view.js";
import { dateTime, relativeTime } from "../format.js";
import { profileChip } from "../profiles/marks.js";
import { remote } from "../remote.js";
import { may } from "../roles.js";
import { pathUnder } from "../router.js";
import { profileNamed, state } from "../store.js";
import { button } from "../ui/button.js";
import { page } from "../ui/layout.js";
import { paged } from "../ui/paged.js";
import { badge, emptyState, loaded } from "../ui/states.js";
import { answers, decide, refuse } from "./answers.js";
import { approvalPrompt } from "./approval.js";
import { excerpt } from "./excerpt.js";
import { canNotify, notificationsOn, toggleNotifications } from "./notifications.js";

/** @type {Record<string, () => View>} */
const KINDS = {
  approval: () => badge("Approval", { kind: "warning", icon: "hand" }),
  gate: () => badge("Review", { kind: "info", icon: "flag" }),
  loop_cap: () => badge("Loop cap", { kind: "info", icon: "repeat" }),
  unbound: () => badge("Needs a profile", { kind: "warning", icon: "user" }),
  your_turn: () => badge("Your turn", { kind: "info", icon: "message-square" }),
  failure: () => badge("Failed", { kind: "danger", icon: "circle-x" }),
  answer: () => badge("Answer", { kind: "success", icon: "calendar-clock" }),
  delivery: () => badge("Not delivered", { kind: "danger", icon: "bell-off" }),
  import: () => badge("Import", { kind: "warning", icon: "import" }),
  budget: () => badge("Budget", { kind: "warning", icon: "coins" }),
};

/**
 * Under the item's own profile, which is where its settings, schedules and sessions are.
 * @type {(item: InboxItem, ...segments: string[]) => string}
 */
const pathOf = ({ profile }, ...segments) =>
  pathUnder(profileNamed(profile)?.name ?? state.profile, ...segments);

/** @param {InboxItem} item */
function source(item) {
  const { task_id, session_id, detail } = item;
  if (task_id) return { label: "Open the task", href: pathOf(item, "board", "task", task_id) };
  if (session_id) return { label: "Open the session", href: pathOf(item, "s", session_id) };
  if (!may("owner")) return null;
  if (item.kind === "import") return { label: "Open the import", href: pathOf(item, "data") };
  if (item.kind === "delivery")
    return { label: "Open the channels", href: pathOf(item, "settings", "notifications") };
  return detail.schedule_id
    ? { label: "Open the schedules", href: pathOf(item, "schedules") }
    : null;
}

/** @param {InboxItem} item */
function actions(item) {
  if (!may(item.kind === "gate" ? "review" : "owner")) return nothing;
  if (item.kind === "gate" || item.kind === "loop_cap") {
    return [
      button({
        label: "Approve",
        kind: "primary",
        onClick: () => decide(item, { decision: "allow" }),
      }),
      button({ label: "Keep it here", onClick: () => refuse(item, "Keep it here") }),
    ];
  }
  const { kind, task_id, session_id, run_id, profile, detail } = item;
  const retry = () =>
    api.post(
      task_id ? `/tasks/${task_id}/start` : `/sessions/${session_id}/continue`,
      {},
      { profile: profileNamed(profile)?.name },
    );
  return [
    kind === "budget"
      ? button({ label: "Change the budget", href: `${pathOf(item, "settings")}?field=budget` })
      : nothing,
    kind === "unbound"
      ? button({ label: "Map a profile", href: pathOf(item, "board", detail.workflow_id, "edit") })
      : nothing,
    kind !== "your_turn" && (task_id || run_id)
      ? button({ label: task_id ? "Retry" : "Continue", icon: "refresh-cw", onClick: retry })
      : nothing,
    button({ label: "Dismiss", onClick: () => api.delete(`/inbox/${item.id}`) }),
  ];
}

/** @param {InboxItem} item */
function itemView(item) {
  const { kind, title, detail, created_at } = item;
  const link = source(item);
  const explanation = detail.error ?? detail.text;
  return html`<article
    class="inbox-item card stack tight"
    data-testid="inbox-item"
    data-id=${item.id}
  >
    <div class="row">
      ${KINDS[kind]?.() ?? badge(kind, { icon: "info" })}
      ${kind === "approval" || !item.profile ? nothing : profileChip(item.profile)}
      <span class="meta grow truncate" title=${dateTime(created_at)}
        >${relativeTime(created_at)}</span
      >
      ${link && button({ ...link, icon: "arrow-up-right", kind: "ghost", small: true, iconOnly: state.phone })}
    </div>
    <h2 class="clamp">
      ${title}${detail.session_title ? html` <span class="muted">· <bdi>${detail.session_title}</bdi></span>` : nothing}
    </h2>
    ${
      kind === "approval"
        ? approvalPrompt(item)
        : html`${explanation && (kind === "answer" ? excerpt(explanation) : html`<p class="muted">${explanation}</p>`)}${answers(actions(item))}`
    }
  </article>`;
}

const nothingWaits = () =>
  emptyState({
    icon: "inbox",
    title: "Nothing needs you",
    text: `Approvals, reviews, failed runs and spent budgets from ${shownClient() ? "this client's profiles" : "every profile"} gather here.`,
  });

function items() {
  const { first, rows, more } = paged("inbox", "items", (cursor) =>
    remote(`/inbox${query({ cursor, limit: 20, scope: wideScope() })}`, { on: ["inbox"] }),
  );
  return loaded(first, () =>
    rows.length ? [repeat(rows, ({ id }) => id, itemView), more] : nothingWaits(),
  );
}

const notificationsButton = () =>
  button({
    label: notificationsOn() ? "Notifications on" : "Notify me",
    icon: notificationsOn() ? "bell" : "bell-off",
    kind: "ghost",
    pressed: notificationsOn(),
    onClick: toggleNotifications,
  });

export const view = () =>
  page(
    { title: "Inbox", actions: canNotify() ? notificationsButton() : nothing },
    html`<div class="stack">
      ${items()}
      ${hiddenCount(state.inboxElsewhere, `${state.inboxElsewhere} more waiting outside ${shownClient()}.`)}
    </div>`,
  );
