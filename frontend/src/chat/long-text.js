import { html, nothing } from "lit-html";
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
    const label = `Show more (${compactNumber(text.length - shown)} characters left)`;
    const more = button({ label, small: true, onClick: showMore });
    return [
      text.slice(0, shown),
      text.length > shown ? html`<span class="show-more">${more}</span>` : nothing,
    ];
  };
});
