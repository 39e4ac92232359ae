import { html, nothing } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { plural } from "../format.js";
import { local, state } from "../store.js";
import { icon } from "./icon.js";
import { matching } from "./matching.js";
import { openPopover } from "./overlay.js";
import { attempt } from "./toast.js";

const ROWS_AT_ONCE = 60;
const REVEAL = Symbol();

/**
 * @typedef {object} PickerItem
 * @property {string} label
 * @property {any} [value]
 * @property {string | null} [detail] A second, quieter text, which is searched too.
 * @property {string} [keywords] Searched and not shown.
 * @property {View} [lead] An icon or logo.
 * @property {View} [trail]
 * @property {View} [below] A second line.
 * @property {string} [group] A heading, shown where it changes.
 * @property {boolean} [selected]
 * @property {boolean} [disabled]
 * @property {string} [testid]
 * @property {string} [name] Its `data-name`.
 */

/**
 * @typedef {object} PickerOptions
 * @property {string} label Names the search field, and the list's own state.
 * @property {string} [scope] When it changes, what was typed is cleared.
 * @property {PickerItem[]} items Filtered by what is typed.
 * @property {PickerItem[]} [hidden] Other clients' rows. They show once asked for: by the row that
 *   counts them, or by typing how only their names begin.
 * @property {string} [hiddenNoun] What that row calls one of them.
 * @property {(search: string) => PickerItem[]} [extra] Added after them as they are.
 * @property {(value: any, item: PickerItem) => unknown} onPick
 * @property {string} [typed] What the search field starts with.
 * @property {string | (() => string)} [empty]
 * @property {() => void} [onEnd] The reader has come near the last row.
 * @property {View} [footer] Stays in place under the list.
 */

/** @type {(options: PickerOptions, list: {search: string, revealed: boolean}) => PickerItem[]} */
function listed({ items, hidden = [], hiddenNoun = "other" }, { search, revealed }) {
  if (revealed || !hidden.length) return matching([...items, ...hidden], search);
  const found = matching(items, search);
  const label = `Show ${plural(hidden.length, hiddenNoun)}`;
  if (!search.trim()) return [...found, { label, value: REVEAL, lead: icon("eye") }];
  // Only by the start of a name, since a letter or two are easily typed by chance.
  const typed = search.trim().toLowerCase();
  const isMeant = (/** @type {PickerItem} */ item) =>
    [item.label, item.group].some((name) => name?.startsWith(typed));
  const isWanted = typed.length >= 3 && !found.some(isMeant);
  return [
    ...hidden.filter((item) => item.label === typed || (isWanted && isMeant(item))),
    ...found,
  ];
}

/**
 * A searchable list. Focus stays in the search field while the arrow keys move through the rows.
 * @param {PickerOptions} options
 */
export function pickerList(options) {
  const { label, scope, items, extra, onPick, empty = "Nothing matches.", onEnd, footer } = options;
  const id = `picker-${label.replace(/\W+/g, "-")}`;
  const list = local(`${id} ${scope}`, () => ({
    search: options.typed ?? "",
    active: Math.max(
      0,
      items.slice(0, 8).findIndex((item) => item.selected),
    ),
    shown: ROWS_AT_ONCE,
    revealed: false,
  }));
  const found = [...listed(options, list), ...(extra?.(list.search.trim()) ?? [])];
  const active = Math.min(list.active, found.length - 1);

  /** @param {PickerItem} [item] */
  function pick(item) {
    if (item?.value === REVEAL) list.revealed = true;
    else if (item && !item.disabled) attempt(() => onPick(item.value, item));
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 8, PageUp: -8, Enter: 0 }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    if (step === 0) return pick(found[active]);
    list.active = Math.max(0, Math.min(active + step, found.length - 1));
    list.shown = Math.max(list.shown, list.active + 10);
    queueMicrotask(() =>
      document.getElementById(`${id}-${list.active}`)?.scrollIntoView({ block: "nearest" }),
    );
  }

  /** @param {{target: HTMLElement}} event */
  function onScroll({ target }) {
    if (target.scrollHeight - target.scrollTop - target.clientHeight > 400) return;
    if (list.shown < found.length) list.shown += ROWS_AT_ONCE;
    else onEnd?.();
  }

  /** @param {{target: HTMLInputElement}} event */
  function onInput({ target }) {
    Object.assign(list, { search: target.value, active: 0, shown: ROWS_AT_ONCE });
    document.getElementById(id)?.scrollTo(0, 0);
  }

  /** @type {(item: PickerItem, index: number) => View} */
  const row = (item, index) =>
    html`${
        item.group && item.group !== found[index - 1]?.group
          ? html`<div class="option-group" aria-hidden="true">${item.group}</div>`
          : nothing
      }
      <div
        id="${id}-${index}"
        class="option ${index === active ? "active" : ""}"
        role="option"
        aria-selected=${Boolean(item.selected)}
        aria-disabled=${item.disabled || nothing}
        data-testid=${item.testid ?? nothing}
        data-name=${item.name ?? nothing}
        @mousemove=${() => (list.active = index)}
        @click=${() => pick(item)}
      >
        ${item.lead}
        <span class="grow">
          <span class="option-line">
            <span class="truncate">${item.label}</span>
            ${item.detail && html`<span class="option-detail truncate">${item.detail}</span>`}
          </span>
          ${item.below && html`<span class="option-below clamp">${item.below}</span>`}
        </span>
        ${item.trail} ${item.selected ? icon("check", "accent-text") : nothing}
      </div>`;

  // On a phone a short list takes the focus itself, so that no keyboard covers it.
  const listFirst = state.phone && items.length > 0 && items.length <= 8;
  return html`<div class="picker">
    <div class="picker-search">
      ${icon("search")}
      <input
        role="combobox"
        aria-label=${label}
        aria-expanded="true"
        aria-controls=${id}
        aria-activedescendant=${active < 0 ? nothing : `${id}-${active}`}
        placeholder=${label}
        autocomplete="off"
        autocapitalize="off"
        spellcheck="false"
        ?autofocus=${!listFirst}
        .value=${live(list.search)}
        @input=${onInput}
        @keydown=${onKey}
      />
    </div>
    <div
      id=${id}
      class="options"
      role="listbox"
      aria-label="Choices"
      tabindex="-1"
      ?autofocus=${listFirst}
      ?hidden=${!found.length}
      @keydown=${onKey}
      @scroll=${onScroll}
    >
      ${found.slice(0, list.shown).map(row)}
    </div>
    ${found.length ? nothing : html`<p class="picker-empty">${typeof empty === "string" ? empty : empty()}</p>`}
    ${footer && html`<div class="picker-footer">${footer}</div>`}
  </div>`;
}

/**
 * A picker in a popover, which closes on a pick.
 * @param {HTMLElement} anchor
 * @param {string} title
 * @param {(close: () => void) => PickerOptions} options Called on every draw.
 */
export function openPicker(anchor, title, options) {
  openPopover(anchor, {
    title,
    view(close) {
      const given = options(close);
      return pickerList({
        ...given,
        onPick(value, item) {
          // Closing restyles the whole page, so let the pick's request leave first.
          const picked = given.onPick(value, item);
          close();
          return picked;
        },
      });
    },
  });
}

/**
 * A button that looks like a field and opens a picker.
 * @param {{label: string, content: View, onClick: (trigger: HTMLElement) => unknown,
 *   disabled?: boolean, testid?: string}} options
 */
export const pickerTrigger = ({ label, content, onClick, disabled, testid }) =>
  html`<button
    type="button"
    class="input picker-trigger"
    aria-haspopup="dialog"
    data-testid=${testid ?? nothing}
    ?disabled=${disabled}
    @click=${(/** @type {{currentTarget: HTMLElement}} */ event) => onClick(event.currentTarget)}
  >
    <span class="visually-hidden">${label}:</span>
    <span class="row grow">${content}</span>
    ${icon("chevrons-up-down", "muted")}
  </button>`;

/**
 * A row for a picker's footer or a popover.
 * @param {{label: string, icon: string, run: () => unknown, trail?: View}} action
 */
export const optionButton = ({ label, icon: name, run, trail }) =>
  html`<button type="button" class="option" @click=${() => attempt(run)}>
    ${icon(name)}<span class="grow truncate">${label}</span>${trail}
  </button>`;
