// A button that settles something goes away with it. The focus would then fall to the body, and a
// keyboard or a screen reader would have to start again from the top.

/** @typedef {{element: Element, next: Element | null}[]} Trail From the focused element outwards. */

/** @type {WeakMap<Element, Trail>} For the page, and for each dialog above it. */
const trails = new WeakMap();

addEventListener("focusin", ({ target }) => {
  if (!(target instanceof Element)) return;
  const trail = [];
  for (let element = /** @type {Element | null} */ (target); element;) {
    trail.push({ element, next: element.nextElementSibling });
    element = element.parentElement;
  }
  trails.set(target.closest("dialog") ?? document.body, trail);
});

/** Call it after a draw. It waits a moment, since a view may know a better place. */
export function keepFocus() {
  if (document.activeElement === document.body) setTimeout(focusNearby);
}

function focusNearby() {
  if (document.activeElement !== document.body) return;
  const top = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  const trail = trails.get(top) ?? [];
  const gone = trail.findLastIndex(({ element }) => !element.isConnected);
  if (gone < 0) return;
  // The next row or card, but never a control: a second Enter must not answer the next question.
  const { next } = trail[gone];
  const isRow = next instanceof HTMLElement && next.isConnected && next.tabIndex < 0;
  const place = /** @type {HTMLElement} */ (isRow ? next : trail[gone + 1].element);
  if (place === document.body) return;
  if (place.tabIndex < 0) place.tabIndex = -1;
  place.focus({ preventScroll: true });
}
