import { html } from "lit-html";
import { guard } from "lit-html/directives/guard.js";
import { component } from "../ui/component.js";
import { grow, NO_BLOCKS } from "./blocks.js";
import { tokenView } from "./tokens.js";

const CHARACTERS_PER_FRAME = 3000;
const BLOCKS_PER_GROUP = 80;

/** @param {import("marked").Token[]} tokens */
const blockViews = (tokens) => tokens.map((token) => guard([token], () => tokenView(token)));

/**
 * A finished group is neither drawn nor laid out again, so a frame's work does not grow.
 * @param {import("marked").Token[]} tokens
 */
const groupView = (tokens) =>
  guard(tokens, () => html`<div class="markdown group">${blockViews(tokens)}</div>`);

/** Untrusted Markdown. A long text, or a burst of a stream, is spread over several frames. */
export const markdown = component((refresh) => {
  let blocks = NO_BLOCKS;
  let shown = "";
  let frame = 0;

  function nextFrame() {
    frame = 0;
    refresh();
  }

  /** @param {string} text */
  function advance(text) {
    const step = Math.max(CHARACTERS_PER_FRAME, Math.ceil(text.length / 100));
    shown = text.slice(0, shown.length + step);
    blocks = grow(blocks, shown.replace(/\r\n?/g, "\n"));
    if (shown !== text) frame = requestAnimationFrame(nextFrame);
  }

  return (/** @type {string} */ text) => {
    if (text !== shown && !frame) advance(text);
    const tokens = [...blocks.frozen, ...blocks.open];
    const [first = [], ...later] = Array.from(
      { length: Math.ceil(tokens.length / BLOCKS_PER_GROUP) },
      (_, index) => tokens.slice(index * BLOCKS_PER_GROUP, (index + 1) * BLOCKS_PER_GROUP),
    );
    return html`<div class="markdown">${blockViews(first)}${later.map(groupView)}</div>`;
  };
});
