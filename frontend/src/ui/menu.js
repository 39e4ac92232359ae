import { html, nothing } from "lit-html";
import { button } from "./button.js";
import { icon } from "./icon.js";
import { openOverlay } from "./overlay.js";
import { attempt } from "./toast.js";

/**
 * @typedef {object} MenuItem
 * @property {string} label
 * @property {() => unknown} run A failure is shown as a toast.
 * @property {string} [icon]
 * @property {boolean} [checked]
 * @property {boolean} [danger]
 * @property {boolean} [disabled]
 */

/** @typedef {(MenuItem | "divider" | false | null | undefined)[]} MenuItems */

/** @param {KeyboardEvent} event */
function moveFocus(event) {
  const menu = /** @type {HTMLElement} */ (event.currentTarget);
  const items = [...menu.querySelectorAll("button")].filter((item) => !item.disabled);
  const index = items.findIndex((item) => item === document.activeElement);
  const next = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: -1 }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  items.at(next % items.length)?.focus();
}

/**
 * @param {MenuItem} item
 * @param {() => void} close
 */
const menuItem = (item, close) =>
  html`<button
    class="option ${item.danger ? "danger-text" : ""}"
    role=${item.checked === undefined ? "menuitem" : "menuitemradio"}
    aria-checked=${item.checked ?? nothing}
    ?disabled=${item.disabled}
    @click=${() => {
      close();
      attempt(item.run);
    }}
  >
    ${item.icon && icon(item.icon)}
    <span class="grow truncate">${item.label}</span>
    ${item.checked ? icon("check") : nothing}
  </button>`;

/**
 * @param {HTMLElement} anchor
 * @param {string} title
 * @param {MenuItems} items
 */
export function openMenu(anchor, title, items) {
  openOverlay({
    anchor,
    title,
    kind: "popover menu",
    view: (close) =>
      html`<div class="options" role="menu" aria-label=${title} @keydown=${moveFocus}>
        ${items.map((item) => (item === "divider" ? html`<hr />` : item ? menuItem(item, close) : nothing))}
      </div>`,
  });
}

/**
 * The "…" button.
 * @param {string} label
 * @param {() => MenuItems} items
 */
export const menuButton = (label, items) =>
  button({
    label,
    icon: "ellipsis",
    iconOnly: true,
    onClick: (trigger) => openMenu(trigger, label, items()),
  });
