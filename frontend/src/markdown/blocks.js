// Splits Markdown into blocks as it grows, so that each step reads only the end of the text.

import { Lexer } from "marked";

/** @import { Token } from "marked" */

/** Past this length a paragraph or list is frozen in pieces: layout time grows with a block. */
const LONGEST_BLOCK = 4000;
const MOST_TABLE_ROWS = 150;
const LONGEST_REREAD = 16_000;

/**
 * @typedef {object} Blocks
 * @property {string} read The text that `frozen` stands for.
 * @property {Token[]} frozen Blocks that more text cannot change.
 * @property {Token[]} open
 * @property {string} head The header of a long table, which each of its pieces repeats.
 */

/** @type {Blocks} */
export const NO_BLOCKS = { read: "", frozen: [], open: [], head: "" };

/**
 * @param {string} text
 * @returns {Token[]}
 */
function lex(text) {
  try {
    return Lexer.lex(text, { gfm: true, breaks: true });
  } catch {
    return [{ type: "html", raw: text, text, block: true }]; // Nested too deeply: shown as it is.
  }
}

/**
 * @param {Blocks} before
 * @param {string} text With "\n" line endings.
 * @returns {Blocks}
 */
export function grow(before, text) {
  if (!text.startsWith(before.read)) return grow(NO_BLOCKS, text);
  const tail = before.head + text.slice(before.read.length);
  const tokens = lex(tail);
  // A link's definition changes the blocks before it, so a text of usual length is read again.
  if (text.length <= LONGEST_REREAD && tokens.some((token) => token.type === "def")) {
    return { ...NO_BLOCKS, open: before.read ? lex(text) : tokens };
  }
  const { length: settled, head = "" } = settledStart(tail, tokens);
  if (!settled) return { ...before, open: tokens };
  return {
    read: text.slice(0, before.read.length + settled - before.head.length),
    frozen: [...before.frozen, ...lex(tail.slice(0, settled))],
    open: lex(head + tail.slice(settled)),
    head,
  };
}

/**
 * How much of the start of `text` is final.
 * @param {string} text
 * @param {Token[]} tokens
 * @returns {{length: number, head?: string}}
 */
function settledStart(text, tokens) {
  const blocks = tokens.filter((token) => token.type !== "space");
  const last = blocks.at(-1);
  if (!last) return { length: 0 };
  const lastStart = text.lastIndexOf(last.raw.trimEnd());
  if (lastStart < 0) return { length: 0 };
  if (last.type === "table" && last.rows.length > MOST_TABLE_ROWS) {
    const table = last.raw.trimEnd();
    const head = `${table.split("\n", 2).join("\n")}\n`;
    return { length: lastStart + table.lastIndexOf("\n") + 1, head };
  }
  if (last.raw.length > LONGEST_BLOCK) return { length: lastStart + cutInside(last) };
  // Until its first line is whole, a block may still turn out to continue the one before.
  const startsAfterGap = text.startsWith("\n\n", lastStart - 2);
  return { length: startsAfterGap && text.includes("\n", lastStart) ? lastStart : 0 };
}

/** @param {Token} block */
function cutInside(block) {
  if (block.type === "list") return Math.max(0, block.raw.lastIndexOf(block.items.at(-1).raw));
  if (block.type !== "paragraph") return 0;
  const from = block.raw.length - 400;
  const end = block.raw.slice(from);
  const places = [/(?<=\n)\p{L}/u, /(?<=\. )\p{L}/u, /(?<= )\p{L}/u, /\p{L}/u];
  const cut = places.map((place) => end.search(place)).find((index) => index >= 0);
  return cut === undefined ? 0 : from + cut;
}
