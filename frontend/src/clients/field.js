// Choosing whom a profile is for.

import { html } from "lit-html";
import { askText } from "../ui/dialog.js";
import { field } from "../ui/fields.js";
import { icon } from "../ui/icon.js";
import { openPicker, pickerTrigger } from "../ui/picker.js";
import { clientNames, isClientShown } from "./view.js";

/**
 * @param {object} options
 * @param {string | null | undefined} options.value Empty for the person's own.
 * @param {(client: string) => unknown} options.onChange
 * @param {string} [options.label]
 * @param {string | null} [options.hint]
 * @param {string | null} [options.error]
 * @param {string[]} [options.unsaved] Clients that the same form has just named.
 */
export function clientField({ value, onChange, unsaved = [], ...options }) {
  const { label = "Works for", hint = "Work passes only between profiles of one client." } =
    options;

  const nameNewClient = () =>
    askText({
      title: "New client",
      label: "Client's name",
      action: "Use this name",
      submit: (name) => onChange(name.toLowerCase()),
    });

  /** @param {string} client */
  const item = (client) => ({
    label: client || "Myself",
    value: client,
    lead: icon(client ? "users" : "user"),
    selected: client === (value ?? ""),
  });
  const shown = new Set(["", ...clientNames().filter(isClientShown), ...unsaved, value ?? ""]);
  const hidden = clientNames().filter((client) => !shown.has(client));

  /** @param {HTMLElement} anchor */
  const open = (anchor) =>
    openPicker(anchor, label, () => ({
      label: "Search clients",
      items: [...shown].map(item),
      hidden: hidden.map(item),
      hiddenNoun: "other client",
      extra: (typed) => [
        {
          label: typed ? `New client “${typed}”` : "New client…",
          value: typed.toLowerCase() || null,
          lead: icon("plus"),
        },
      ],
      onPick: (client) => (client === null ? nameNewClient() : onChange(client)),
    }));

  return field(
    { label, hint, error: options.error },
    pickerTrigger({
      label,
      testid: "field-client",
      content: html`${icon(value ? "users" : "user", "muted")}<span class="truncate"
          >${value || "Myself"}</span
        >`,
      onClick: open,
    }),
  );
}
