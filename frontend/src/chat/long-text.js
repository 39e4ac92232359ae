import { html } from "lit-html";
import { compactNumber } from "../format.js";
import { button } from "../ui/button.js";
import { component } from "../ui/component.js";

const CHARACTERS_AT_ONCE = 8000;

/** Plain text of any length. Laying out a pasted log in one go would stall the page. */
export const longText = component((refresh) => {
  let shown = CHARACTERS_AT_ONCE;

  function showMore() {
    shown *= 4;
    refresh();
  }

  return (/** @type {string} */ text) => {
    if (text.length <= shown) return text;
    const label = `Show more (${compactNumber(text.length - shown)} characters left)`;
    const more = button({ label, small: true, onClick: showMore });
    return html`${text.slice(0, shown)}<span class="show-more">${more}</span>`;
  };
});
