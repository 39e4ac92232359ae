// Above a session's composer: the hosts that it waits for, and what it has been allowed.

import { html, nothing } from "lit-html";
import { repeat } from "lit-html/directives/repeat.js";
import { api, query } from "../api.js";
import { remote } from "../remote.js";
import { may } from "../roles.js";
import { state } from "../store.js";
import { button } from "../ui/button.js";
import { openDialog } from "../ui/dialog.js";
import { icon } from "../ui/icon.js";
import { loaded } from "../ui/states.js";
import { approvalPrompt } from "./approval.js";
import { revealed } from "./revealed.js";

/** @type {(sessionId: string) => import("../remote.js").Remote<{grants: Api.Grant[]}>} */
const grantsOf = (sessionId) => remote(`/sessions/${sessionId}/grants`, { on: ["grants"] });

/** @type {(sessionId: string, grant: Api.Grant) => View} */
const grantRow = (sessionId, { id, covers, key, workspace }) =>
  html`<li class="grant row">
    <span class="grow"
      ><span class="grant-covers">${revealed(covers || key)}</span>
      ${workspace ? html`<span class="meta">in ${workspace}</span>` : nothing}</span
    >
    ${button({
      label: "Withdraw",
      small: true,
      onClick: () => api.delete(`/sessions/${sessionId}/grants/${id}`),
    })}
  </li>`;

/** @param {string} sessionId */
const openGrants = (sessionId) =>
  void openDialog({
    title: "Allowed for this session",
    view: () =>
      loaded(grantsOf(sessionId), ({ grants }) =>
        grants.length
          ? html`<ul class="list">
              ${repeat(
                grants,
                ({ id }) => id,
                (grant) => grantRow(sessionId, grant),
              )}
            </ul>`
          : html`<p class="muted">Nothing. The session asks again.</p>`,
      ),
  });

/** @type {(values: Record<string, string>) => InboxItem[]} */
const inboxItems = (values) =>
  remote(`/inbox${query(values)}`, { on: ["inbox"] }).data?.items ?? [];

/** @param {Session} session */
function hostQuestions({ id, profile, run_id }) {
  if (!state.inboxCount) return [];
  // An MCP server belongs to no session, but a turn may be waiting for it to start.
  const shared = (run_id ? inboxItems({}) : []).filter(
    (item) => !item.session_id && item.profile === profile,
  );
  return [...inboxItems({ session_id: id }), ...shared]
    .filter(({ host }) => host)
    .sort((one, other) => one.created_at - other.created_at);
}

/** @param {Session} session */
export function permissions(session) {
  const { id } = session;
  // One at a time and the oldest first, so that a new one never moves in under the pointer.
  const waiting = hostQuestions(session);
  const question = waiting.at(0);
  const granted = may("work") && grantsOf(id).data?.grants.length;
  return [
    question
      ? html`<section
          class="above-composer host-question card stack tight"
          aria-label="A connection waits"
        >
          <h2 class="row">
            ${icon("hand", "warning-text")}<span class="grow">${question.title}</span>
            ${waiting.length > 1 ? html`<span class="meta">${waiting.length - 1} more</span>` : nothing}
          </h2>
          ${approvalPrompt(question)}
        </section>`
      : nothing,
    granted
      ? html`<div class="above-composer session-grants">
          ${button({
            label: `${granted} allowed for this session`,
            icon: "shield-check",
            kind: "ghost",
            small: true,
            onClick: () => openGrants(id),
          })}
        </div>`
      : nothing,
  ];
}
