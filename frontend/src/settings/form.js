// Unsaved settings, and the controls that every settings page is made of.

import { html, nothing } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { api, ApiError, messageOf } from "../api.js";
import { refreshProfile } from "../profiles/snapshot.js";
import { markUnsaved } from "../router.js";
import { local, state } from "../store.js";
import { button } from "../ui/button.js";
import { selectField, textField } from "../ui/fields.js";
import { icon } from "../ui/icon.js";
import { asText, isSame, Mistyped, placeOf, toChanges, valueAt } from "./values.js";

/**
 * @param {string} name Names its state.
 * @param {Record<string, any>} saved
 * @param {Profile} [profile] Whose problem is shown at its field, until that is edited.
 */
export function settingsForm(name, saved, profile) {
  const draft = local(`settings ${name}`, () => ({
    edits: /** @type {Record<string, unknown>} */ ({}),
    error: /** @type {unknown} */ (null),
    saved: JSON.stringify(saved),
    saving: false,
    overtaken: false,
  }));
  /** @param {Record<string, any>} settings */
  const differsFrom = (settings) =>
    Object.entries(draft.edits).some(
      ([field, value]) =>
        !isSame(value, valueAt(settings, field)) || (field === "api_key" && value === null),
    );
  const discard = () => Object.assign(draft, { edits: {}, error: null, overtaken: false });
  if (draft.saved !== JSON.stringify(saved)) {
    const before = JSON.parse(draft.saved);
    const hasMoved = (/** @type {string} */ field) =>
      JSON.stringify(valueAt(before, field)) !== JSON.stringify(valueAt(saved, field));
    // An edit that was taken back must not come alive, and undo a change made elsewhere.
    if (!differsFrom(before)) discard();
    else if (!draft.saving) draft.overtaken ||= Object.keys(draft.edits).some(hasMoved);
    draft.saved = JSON.stringify(saved);
  }
  return {
    draft,
    /** @param {string} field */
    touched: (field) => field in draft.edits,
    /** @param {string} field */
    value: (field) => (field in draft.edits ? draft.edits[field] : valueAt(saved, field)),
    /** @type {SettingsForm["set"]} */
    set(field, value) {
      Object.assign(draft, { edits: { ...draft.edits, [field]: value }, error: null });
    },
    /** @param {string} field */
    errorOf(field) {
      const isAtFault = placeOf(profile?.problem_field)?.field === field && !(field in draft.edits);
      return errorAt(draft.error, field) ?? (isAtFault ? profile?.problem : null);
    },
    isDirty: () => differsFrom(saved),
    discard,

    /**
     * A failure is shown in the form, which keeps what was typed.
     * @param {(changes: Record<string, any>) => Promise<unknown>} send
     */
    async submit(send) {
      const sent = draft.edits;
      draft.saving = true;
      try {
        await send(toChanges(sent));
        const typedSince = Object.entries(draft.edits).filter(([at, now]) => sent[at] !== now);
        discard();
        draft.edits = Object.fromEntries(typedSince);
        return true;
      } catch (error) {
        draft.error = error;
        queueMicrotask(showMistake);
        return false;
      } finally {
        draft.saving = false;
      }
    },
  };
}

/** The field at fault may be far from the Save that found it. */
function showMistake() {
  const control = /** @type {HTMLElement | null} */ (
    document.querySelector("main [aria-invalid=true]")
  );
  control?.focus({ preventScroll: true });
  control?.scrollIntoView({ block: "center" });
}

/** @type {(error: unknown, field: string) => string | undefined} */
export function errorAt(error, field) {
  if (error instanceof Mistyped) return error.field === field ? error.message : undefined;
  const fields = Object.entries(error instanceof ApiError ? error.fields : {});
  return fields.find(([name]) => name === field || placeOf(name)?.field === field)?.[1].join(" ");
}

/**
 * Change this tab's profile at once.
 * @param {Record<string, unknown>} changes
 */
export async function saveSettings(changes) {
  await api.patch(`/profiles/${state.profile}`, changes);
  await refreshProfile();
}

/**
 * @typedef {object} RowOptions
 * @property {string} label
 * @property {string | null} [hint]
 * @property {string} [placeholder]
 * @property {boolean} [mono]
 * @property {number} [rows]
 */

/** @type {(form: SettingsForm, name: string, options: RowOptions) => View} */
export const textRow = (form, name, options) =>
  textField({
    ...options,
    name,
    value: asText(form.value(name)),
    error: form.errorOf(name),
    onInput: (text) => form.set(name, text),
  });

/** @type {(form: SettingsForm, name: string, options: RowOptions, labels: string[][]) => View} */
export const selectRow = (form, name, options, labels) =>
  selectField({
    ...options,
    name,
    value: form.value(name),
    choices: labels.map(([value, label]) => ({ value, label })),
    error: form.errorOf(name),
    onChange: (value) => form.set(name, value),
  });

/**
 * @param {{label: string, hint?: string, name: string, checked: boolean, disabled?: boolean,
 *   onChange: (checked: boolean) => unknown}} options
 */
export const switchRow = ({ label, hint, name, checked, disabled, onChange }) =>
  html`<label class="switch-row">
    <span class="grow">
      <span class="field-label">${label}</span>${hint && html`<span class="hint">${hint}</span>`}
    </span>
    <input
      type="checkbox"
      role="switch"
      name=${name}
      .checked=${live(checked)}
      ?disabled=${disabled}
      @change=${(/** @type {{target: HTMLInputElement}} */ { target }) => onChange(target.checked)}
    />
  </label>`;

/**
 * Fields in a card, each with its label beside it where there is room.
 * @param {...View} children
 */
export const rows = (...children) => html`<div class="rows">${children}</div>`;

/**
 * A row that is no field: a title, a quieter line, and what can be done about it.
 * @param {{title: View, text?: View, lead?: View, name?: string}} options
 * @param {View} [actions]
 */
export const itemRow = ({ title, text, lead, name }, actions) =>
  html`<div class="item-row" data-name=${name ?? nothing}>
    ${lead && html`<span class="item-mark">${lead}</span>`}
    <div class="grow">
      <div class="item-title">${title}</div>
      ${text && html`<div class="hint">${text}</div>`}
    </div>
    <div class="item-actions">${actions}</div>
  </div>`;

/**
 * Stays in view while there is something to save. It submits the form around it.
 * @param {{error: unknown, discard: () => unknown, extra?: View}} options
 */
export function saveBar({ error, discard, extra }) {
  markUnsaved();
  return html`<div class="save-bar">
    ${
      error
        ? html`<p class="grow danger-text" role="alert">
            ${icon("circle-alert")} ${messageOf(error)}
          </p>`
        : html`<p class="grow" role="status">Unsaved changes</p>`
    }
    ${button({ label: "Discard", kind: "ghost", onClick: discard })}
    ${extra ?? button({ label: "Save", kind: "primary", submit: true })}
  </div>`;
}

/**
 * Ctrl or Cmd with S or Enter submits the form, also from a field of several lines.
 * @param {KeyboardEvent} event
 */
export function submitByKey(event) {
  if (!(event.ctrlKey || event.metaKey) || !["s", "Enter"].includes(event.key)) return;
  event.preventDefault();
  /** @type {HTMLFormElement} */ (event.currentTarget).requestSubmit();
}
