// Dragging a card with a mouse or a pen. A finger scrolls instead, and uses the card's menu.

const START_DISTANCE = 5;
const EDGE = 48;
const SCROLL_STEP = 14;

/** @typedef {{stepId: string, place: string}} Drop */

/**
 * @param {PointerEvent} press
 * @param {(taskId: string, drop: Drop) => unknown} onDrop
 */
export function watchForDrag(press, onDrop) {
  const pressed = /** @type {HTMLElement} */ (press.target);
  const card = /** @type {HTMLElement | null} */ (pressed.closest(".task-card"));
  if (!card || press.button || press.pointerType === "touch" || pressed.closest("button")) return;
  const board = /** @type {HTMLElement} */ (press.currentTarget);
  const listening = new AbortController();
  const { signal } = listening;
  /** @type {ReturnType<typeof lift> | undefined} */
  let drag;

  /** @param {PointerEvent} event */
  function onMove(event) {
    const distance = Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY);
    if (distance >= START_DISTANCE) drag ??= lift(board, /** @type {HTMLElement} */ (card), press);
    drag?.follow(event);
  }

  function onRelease() {
    listening.abort();
    if (!drag) return;
    // The release would otherwise count as a click on the card's link.
    const options = { capture: true, signal: AbortSignal.timeout(0) };
    addEventListener("click", (event) => event.preventDefault(), options);
    const drop = drag.end();
    if (drop) onDrop(card?.dataset.id ?? "", drop);
  }

  addEventListener("pointermove", onMove, { signal });
  addEventListener("pointerup", onRelease, { signal });
  addEventListener("pointercancel", () => (listening.abort(), drag?.end()), { signal });
  addEventListener("keydown", ({ key }) => key === "Escape" && drag?.end(), { signal });
}

/**
 * A copy of the card follows the pointer, and a line shows where it would land.
 * @param {HTMLElement} board
 * @param {HTMLElement} card
 * @param {PointerEvent} press
 */
function lift(board, card, press) {
  const box = card.getBoundingClientRect();
  const ghost = /** @type {HTMLElement} */ (card.cloneNode(true));
  const line = Object.assign(document.createElement("div"), { className: "drop-line" });
  ghost.classList.add("task-card-ghost");
  ghost.inert = true;
  Object.assign(ghost.style, {
    left: `${box.left}px`,
    top: `${box.top}px`,
    width: `${box.width}px`,
  });
  document.body.append(line, ghost);
  card.toggleAttribute("data-lifted", true);
  board.toggleAttribute("data-dragging", true);
  let [x, y] = [press.clientX, press.clientY];
  let frame = requestAnimationFrame(paint);
  let ended = false;

  function paint() {
    const landing = landingAt(x, y, card);
    ghost.style.translate = `${x - press.clientX}px ${y - press.clientY}px`;
    line.hidden = !landing;
    if (landing) {
      const { left, top, width } = landing.line;
      Object.assign(line.style, { left: `${left}px`, top: `${top}px`, width: `${width}px` });
      const list = landing.list.getBoundingClientRect();
      landing.list.scrollBy(0, pull(y, list.top, list.bottom));
    }
    const view = board.getBoundingClientRect();
    board.scrollBy(pull(x, view.left, view.right), 0);
    frame = requestAnimationFrame(paint);
  }

  return {
    follow: (/** @type {PointerEvent} */ event) => ([x, y] = [event.clientX, event.clientY]),
    /** Only the first call gives a drop, so that Escape cancels the release that follows it. */
    end() {
      const landing = ended ? null : landingAt(x, y, card);
      ended = true;
      cancelAnimationFrame(frame);
      ghost.remove();
      line.remove();
      card.removeAttribute("data-lifted");
      board.removeAttribute("data-dragging");
      return landing?.drop;
    },
  };
}

/** @type {(at: number, start: number, end: number) => number} */
const pull = (at, start, end) =>
  SCROLL_STEP * (Number(at > end - EDGE) - Number(at < start + EDGE));

/** @type {(x: number, y: number, card: HTMLElement) => {drop: Drop, list: Element, line: {left: number, top: number, width: number}} | null} */
function landingAt(x, y, card) {
  const column = document.elementFromPoint(x, y)?.closest(".board-column");
  const list = column?.querySelector(".board-cards");
  if (!(column instanceof HTMLElement && list)) return null;
  if (column.dataset.closed !== undefined && !column.contains(card)) return null;
  const above = cardAbove(list, y, card);
  const area = list.getBoundingClientRect();
  const top = above ? above.getBoundingClientRect().bottom + 2 : area.top;
  return {
    drop: { stepId: column.dataset.step ?? "", place: above?.dataset.id ?? "top" },
    list,
    line: { left: area.left + 8, top: Math.max(top, area.top), width: area.width - 16 },
  };
}

/**
 * By halving, since a column may hold a thousand cards and this runs on every frame.
 * @type {(list: Element, y: number, lifted: HTMLElement) => HTMLElement | undefined}
 */
function cardAbove(list, y, lifted) {
  const cards = /** @type {HTMLCollectionOf<HTMLElement>} */ (
    list.getElementsByClassName("task-card")
  );
  let [low, high] = [0, cards.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const { top, height } = cards[middle].getBoundingClientRect();
    if (top + height / 2 < y) low = middle + 1;
    else high = middle;
  }
  return cards[low - 1] === lifted ? cards[low - 2] : cards[low - 1];
}
