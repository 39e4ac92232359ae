// Code is laid out in chunks of lines, so that a growing block touches only its last one.

const LINES_PER_CHUNK = 40;
const MARKUP = /<span class="([^"]*)">|(<\/span>)|([^<]+)/g;
/** @type {Record<string, string>} */
const ESCAPES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

/** @typedef {[text: string, classes: string]} Run */

/**
 * Each chunk keeps its last line break, so that the chunks add up to the code.
 * @param {string} code
 */
export function chunksOf(code) {
  const lines = code.split(/(?<=\n)/);
  return Array.from({ length: Math.ceil(lines.length / LINES_PER_CHUNK) }, (_, index) =>
    lines.slice(index * LINES_PER_CHUNK, (index + 1) * LINES_PER_CHUNK).join(""),
  );
}

/**
 * The highlighter's markup as runs of plain text, in the same chunks as `chunksOf` makes.
 * @param {string} markup
 */
export function runsOf(markup) {
  /** @type {Run[][]} */
  const chunks = [];
  const open = [];
  let line = 0;
  for (const [, classes, closing, escaped] of markup.matchAll(MARKUP)) {
    if (closing) open.pop();
    else if (classes !== undefined) open.push(classes);
    else {
      const text = escaped.replace(/&[^;]+;/g, (escape) => ESCAPES[escape]);
      for (const piece of text.split(/(?<=\n)/)) {
        (chunks[Math.floor(line / LINES_PER_CHUNK)] ??= []).push([piece, open.at(-1) ?? ""]);
        if (piece.endsWith("\n")) line++;
      }
    }
  }
  return chunks;
}
