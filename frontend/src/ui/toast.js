import { html, nothing } from "lit-html";
import { repeat } from "lit-html/directives/repeat.js";
import { messageOf } from "../api.js";
import { redraw } from "../store.js";
import { icon } from "./icon.js";

/** @typedef {{failed?: boolean, action?: {label: string, run: () => unknown}}} ToastOptions */
/** @typedef {ToastOptions & {text: string}} Toast */

/** @type {Toast[]} */
let toasts = [];

/**
 * @param {string} text
 * @param {ToastOptions} [options]
 */
export function toast(text, options = {}) {
  const added = { text, ...options };
  toasts = [...toasts.filter((other) => other.text !== text || other.action), added].slice(-3);
  setTimeout(() => dismiss(added), options.action || options.failed ? 10_000 : 2500);
  redraw();
  queueMicrotask(raise);
}

/** @param {unknown} error */
export const toastError = (error) => toast(messageOf(error), { failed: true });

/**
 * Run an action whose failure has no better place than a toast.
 * @param {() => unknown} action
 */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toastError(error);
  }
}

/** @param {Toast} gone */
function dismiss(gone) {
  toasts = toasts.filter((other) => other !== gone);
  redraw();
}

/** Shown again with each new toast, which lifts the stack above any open dialog. */
function raise() {
  const stack = document.getElementById("toasts");
  stack?.togglePopover(false);
  stack?.togglePopover(true);
}

/** @param {Toast} shown */
function toastView(shown) {
  const { text, failed, action } = shown;
  const act = () => {
    dismiss(shown);
    if (action) attempt(action.run);
  };
  return html`<div class="toast" role=${failed ? "alert" : "status"}>
    ${failed ? icon("circle-alert", "danger-text") : nothing}
    <span class="grow">${text}</span>
    ${action && html`<button class="button small" @click=${act}>${action.label}</button>`}
    <button
      class="button ghost icon-only small"
      aria-label="Dismiss"
      @click=${() => dismiss(shown)}
    >
      ${icon("x")}
    </button>
  </div>`;
}

export const toastStack = () =>
  html`<div id="toasts" class="toasts" popover="manual">
    ${repeat(toasts, (shown) => shown, toastView)}
  </div>`;
