// How many of a column's cards are in the document: those in view, and more as it is scrolled.

import { html, nothing } from "lit-html";
import { keyed } from "lit-html/directives/keyed.js";
import { ref } from "lit-html/directives/ref.js";
import { local, observed, state } from "../store.js";

/** @import { LiveBoard } from "./live-board.js" */

// The least that a card and a column measure, and what stands above the first card.
const CARD_HEIGHT = 90;
const COLUMN_WIDTH = 188;
const ABOVE = 100;
const AT_ONCE = 6;

/** @param {LiveBoard} board */
const drawnOf = (board) =>
  local(`drawn ${board.data?.id}`, (ended) => {
    const observer = new IntersectionObserver((entries) => {
      for (const { isIntersecting, target } of entries)
        if (isIntersecting) extend(board, /** @type {HTMLElement} */ (target).dataset.after);
    });
    ended.addEventListener("abort", () => observer.disconnect());
    // Read once, since the window's size is not known without laying the page out.
    const rows = Math.ceil((innerHeight - ABOVE) / CARD_HEIGHT);
    const columns = state.phone ? 2 : Math.ceil(innerWidth / COLUMN_WIDTH);
    return {
      observer,
      rows,
      columns,
      counts: observed(/** @type {Record<string, number>} */ ({})),
    };
  });

/**
 * A column off to the side gets one card, for the Tab key to find.
 * @type {(board: LiveBoard, column: BoardColumn) => number}
 */
export function drawnCount(board, column) {
  const { counts, rows, columns } = drawnOf(board);
  return counts[column.step_id] ?? (board.columns.indexOf(column) < columns ? rows : 1);
}

/** @type {(board: LiveBoard, column: BoardColumn, count: number) => void} */
export function drawAtLeast(board, column, count) {
  drawnOf(board).counts[column.step_id] = Math.max(count, drawnCount(board, column));
}

/** @type {(board: LiveBoard, stepId: string | undefined) => void} */
function extend(board, stepId) {
  const column = board.columns.find(({ step_id }) => step_id === stepId);
  if (!column) return;
  const count = drawnCount(board, column);
  if (count < column.tasks.length) drawAtLeast(board, column, count + AT_ONCE);
  else board.loadMore(column);
}

/**
 * Asks for more cards as it comes into view. It is made anew as they come, so that it asks again.
 * In a column that the reader has turned to, it asks early.
 * @type {(board: LiveBoard, column: BoardColumn) => View}
 */
export function columnEnd(board, column) {
  const count = drawnCount(board, column);
  if (count >= column.tasks.length && (board.error || !column.next_cursor)) return nothing;
  const { observer, counts } = drawnOf(board);
  return keyed(
    `${count} ${column.next_cursor}`,
    html`<div
      class="board-more ${column.step_id in counts ? "early" : ""}"
      data-after=${column.step_id}
      ${ref((element) => element && observer.observe(element))}
    ></div>`,
  );
}
