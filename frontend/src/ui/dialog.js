import { html, nothing } from "lit-html";
import { messageOf } from "../api.js";
import { observed } from "../store.js";
import { button, whileBusy } from "./button.js";
import { textField } from "./fields.js";
import { openOverlay } from "./overlay.js";
import { notice } from "./states.js";

/** @import { Close } from "./overlay.js" */

/**
 * Centred on a desk, a drawer on a phone. Resolves with what is given to `close`.
 * @param {{title: string, view: (close: Close) => View, wide?: boolean}} options
 */
export const openDialog = ({ wide, ...options }) =>
  openOverlay({ ...options, kind: wide ? "dialog wide" : "dialog" });

/**
 * A dialog with Cancel and one action. It stays open, with what was typed, if `submit` fails.
 * @template T
 * @param {object} options
 * @param {string} options.title
 * @param {string} options.action
 * @param {(error: unknown) => View} options.view Gets the last failure, for `fieldError`.
 * @param {() => T | Promise<T>} options.submit
 * @param {() => boolean} [options.valid]
 * @param {boolean} [options.danger]
 * @param {boolean} [options.wide]
 * @returns {Promise<T | undefined>}
 */
export function openForm({ title, action, view, submit, valid, danger, wide }) {
  const form = observed({ error: /** @type {unknown} */ (null), edited: false });

  /** @type {(close: Close, element: HTMLElement) => Promise<void>} */
  async function send(close, element) {
    if (valid && !valid()) return; // A disabled button does not stop `requestSubmit`.
    try {
      close(await submit());
    } catch (error) {
      form.error = error;
      // A long form on a phone has it below the fold, just above its buttons.
      queueMicrotask(() =>
        element.closest(".overlay-body")?.scrollTo({ top: element.offsetHeight }),
      );
    }
  }

  return openOverlay({
    title,
    kind: wide ? "dialog wide" : "dialog",
    holdsOpen: () => form.edited,
    view: (close) =>
      html`<form
        class="stack"
        @submit=${whileBusy((element) => send(close, element))}
        @input=${() => (form.edited = true)}
      >
        ${view(form.error)}
        ${form.error ? notice({ kind: "danger", text: messageOf(form.error) }) : nothing}
        <div class="dialog-actions">
          ${button({ label: "Cancel", onClick: () => close() })}
          ${button({
            label: action,
            kind: danger ? "danger" : "primary",
            submit: true,
            disabled: valid && !valid(),
          })}
        </div>
      </form>`,
  });
}

/** @param {{title: string, text: View, action: string, danger?: boolean}} options */
export async function confirm({ text, ...options }) {
  const view = () => html`<p class="muted">${text}</p>`;
  return (await openForm({ ...options, view, submit: () => true })) ?? false;
}

/**
 * Ask for one line of text, and hand it to `submit`.
 * @template T
 * @param {{title: string, label: string, action: string, value?: string, optional?: boolean,
 *   submit: (text: string) => T | Promise<T>}} options
 */
export function askText({ label, value = "", optional, submit, ...options }) {
  const draft = observed({ value });
  return openForm({
    ...options,
    view: () => textField({ label, value: draft.value, onInput: (text) => (draft.value = text) }),
    valid: () => Boolean(optional || draft.value.trim()),
    submit: () => submit(draft.value.trim()),
  });
}
