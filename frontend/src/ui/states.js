// What a view shows when it has nothing, is waiting, or has failed.

import { html, nothing } from "lit-html";
import { messageOf } from "../api.js";
import { button } from "./button.js";
import { icon } from "./icon.js";

/** @typedef {"info" | "success" | "warning" | "danger"} Tone */

const TONE_ICONS = {
  info: "info",
  success: "circle-check",
  warning: "triangle-alert",
  danger: "circle-alert",
};

/** @param {{icon: string, title?: string, text: View, action?: View}} options */
export const emptyState = ({ icon: name, title, text, action }) =>
  html`<div class="empty">
    <span class="empty-icon">${icon(name)}</span>
    ${title && html`<h2>${title}</h2>`}
    <p class="muted">${text}</p>
    ${action}
  </div>`;

/** Still placeholders, which appear only if the wait is long enough to notice. */
export const loadingState = (rows = 4) =>
  html`<div class="placeholders" role="status" aria-label="Loading">
    ${Array.from({ length: rows }, () => html`<div></div>`)}
  </div>`;

/** @param {{kind?: Tone, text: View, action?: View, icon?: string}} options */
export const notice = ({ kind = "info", text, action, icon: name }) =>
  html`<div class="notice ${kind}" role=${kind === "danger" ? "alert" : nothing}>
    ${icon(name ?? TONE_ICONS[kind])}
    <div class="grow">${text}</div>
    ${action}
  </div>`;

/**
 * @param {unknown} error
 * @param {() => unknown} [retry]
 */
export const errorState = (error, retry) =>
  notice({
    kind: "danger",
    text: messageOf(error),
    action: retry && button({ label: "Try again", small: true, onClick: retry }),
  });

/**
 * `view` of the data once it is there; until then placeholders, or the failure.
 * @template T
 * @param {import("../remote.js").Remote<T>} source
 * @param {(data: T) => View} view
 */
export function loaded({ data, error, reload }, view) {
  if (data !== undefined) return view(data);
  return error ? errorState(error, reload) : loadingState();
}

/**
 * A word in a pill. A status also takes an icon, so that colour is not its only cue.
 * @param {View} text
 * @param {{kind?: Tone | "accent", icon?: string}} [options]
 */
export const badge = (text, { kind, icon: name } = {}) =>
  html`<span class="badge ${kind ?? ""}"
    >${name && icon(name, name === "loader-circle" ? "spin" : "")}${text}</span
  >`;
