import { html } from "lit-html";
import { markdown } from "../markdown/markdown.js";
import { button } from "../ui/button.js";
import { component } from "../ui/component.js";

const LINES = 10;
const CHARACTERS = 700;

/** The start of a long answer, which would otherwise push the rest of the inbox out of sight. */
export const excerpt = component((refresh) => {
  let isWhole = false;

  function showAll() {
    isWhole = true;
    refresh();
  }

  return (/** @type {string} */ text) => {
    const words = text.length > CHARACTERS ? text.slice(0, CHARACTERS).replace(/\s\S*$/, "") : text;
    const start = words.split("\n").slice(0, LINES).join("\n");
    const isCut = !isWhole && text.length > 1.5 * start.length;
    return html`<div class=${isCut ? "excerpt" : ""}>${markdown(isCut ? start : text)}</div>
      <div ?hidden=${!isCut}>${button({ label: "Read all", small: true, onClick: showAll })}</div>`;
  };
});
