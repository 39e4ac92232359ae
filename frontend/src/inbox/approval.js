// The question that a waiting tool call asks, in the conversation and in the inbox alike.

import { html, nothing } from "lit-html";
import { api } from "../api.js";
import { profileChip } from "../profiles/marks.js";
import { loadStyles } from "../styles.js";
import { button } from "../ui/button.js";
import { askText } from "../ui/dialog.js";
import { diffView } from "../ui/diff.js";
import { icon } from "../ui/icon.js";
import { notice } from "../ui/states.js";
import { revealed } from "./revealed.js";

await loadStyles("inbox");

/** @type {(item: InboxItem, verdict: object) => Promise<unknown>} */
export const decide = ({ id }, verdict) => api.post(`/approvals/${id}`, verdict);

/** @type {(item: InboxItem, action: string) => unknown} */
export const refuse = (item, action) =>
  void askText({
    title: `${action}: ${item.title}`,
    label: "Reason (optional)",
    action,
    optional: true,
    submit: (reason) => decide(item, { decision: "deny", reason: reason || undefined }),
  });

/** @param {InboxItem["detail"]} detail */
function request({ command, diff, arguments: given }) {
  const text = command ?? (diff ? null : JSON.stringify(given ?? {}, null, 2));
  // Never cut short, and never in a box that scrolls: what is allowed is all in sight.
  return [
    text === null ? nothing : html`<pre class="output approval-request">${revealed(text)}</pre>`,
    diff ? diffView(revealed(diff)) : nothing,
  ];
}

const firstClickOnly = {
  capture: true,
  handleEvent: (/** @type {MouseEvent} */ event) => event.detail > 1 && event.stopPropagation(),
};

/**
 * The next question takes an answered one's place at once, so a double click must not answer it too.
 * @param {View} buttons
 */
export const answers = (buttons) =>
  html`<div class="approval-actions" @click=${firstClickOnly}>${buttons}</div>`;

/** @param {InboxItem} item */
export function approvalPrompt(item) {
  const { warning, workspace, can_remember } = item.detail;
  const allow = (/** @type {string} */ scope) => () => decide(item, { decision: "allow", scope });
  return html`<div class="approval stack tight" data-testid="approval">
    ${request(item.detail)} ${warning ? notice({ kind: "warning", text: warning }) : nothing}
    <p class="approval-place meta">
      ${profileChip(item.profile)} <span class="row">${icon("folder")}${workspace}</span>
    </p>
    ${answers([
      button({ label: "Allow once", kind: "primary", onClick: allow("once") }),
      can_remember
        ? button({ label: "Allow for this session", onClick: allow("session") })
        : nothing,
      button({ label: "Deny", onClick: () => refuse(item, "Deny") }),
    ])}
  </div>`;
}
