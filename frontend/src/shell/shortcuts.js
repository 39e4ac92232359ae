import { focusComposer } from "../chat/composer.js";
import { navigate, pathTo } from "../router.js";
import { openNeighbour } from "../sessions/list.js";
import { state } from "../store.js";
import { deferred, lazy } from "../ui/lazy.js";
import { attempt } from "../ui/toast.js";

const paletteCode = lazy(() => import("../find/palette.js"));
const sheetCode = lazy(() => import("./shortcut-sheet.js"));
const switcherCode = deferred(() => import("../profiles/switcher.js"));

const hasOverlay = () => state.overlays.length > 0;

/** Keys pressed while the palette's code loads go to it, and not to the message box. */
export async function openPalette() {
  const typing = new AbortController();
  let typed = "";
  /** @param {KeyboardEvent} event */
  function hold(event) {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key.length === 1) typed += event.key;
  }
  addEventListener("keydown", hold, { capture: true, signal: typing.signal });
  const palette = await paletteCode.load().finally(() => typing.abort());
  if (!hasOverlay()) palette.openPalette(typed);
}

export async function openShortcutSheet() {
  const sheet = await sheetCode.load();
  if (!hasOverlay()) sheet.openSheet();
}

export async function startSession() {
  await navigate(pathTo());
  focusComposer();
}

/** @param {HTMLElement} anchor */
export const openSwitcher = async (anchor) => (await switcherCode.load()).openSwitcher(anchor);

function switchByKeyboard() {
  const trigger = document.querySelector(".profile-switcher");
  return trigger instanceof HTMLElement && openSwitcher(trigger);
}

/** "Command" is Ctrl or ⌘. Each takes a modifier, so that none fires while someone is typing. */
export const SHORTCUTS = [
  { label: "Search and commands", keys: "Command+K", run: openPalette },
  { label: "New session", keys: "Command+Shift+O", run: startSession },
  { label: "Switch profile", keys: "Command+.", run: switchByKeyboard },
  { label: "Previous session", keys: "Alt+ArrowUp", run: () => openNeighbour(-1) },
  { label: "Next session", keys: "Alt+ArrowDown", run: () => openNeighbour(1) },
  { label: "Go to the message box", keys: "Command+;", run: focusComposer },
  { label: "Show these shortcuts", keys: "Command+/", run: openShortcutSheet },
];

/** @type {(event: KeyboardEvent, keys: string) => boolean} */
function isPressed(event, keys) {
  const names = keys.split("+");
  // Some keyboards need Shift to type a sign, so for those it is not compared.
  const shiftFits = /\W$/.test(keys) || event.shiftKey === names.includes("Shift");
  // On a keyboard for another alphabet, a letter is known by its place.
  const key = /^\P{ASCII}$/u.test(event.key) ? event.code.replace("Key", "") : event.key;
  return (
    key?.toLowerCase() === names.at(-1)?.toLowerCase() &&
    (event.ctrlKey || event.metaKey) === names.includes("Command") &&
    event.altKey === names.includes("Alt") &&
    shiftFits
  );
}

// Keys that go to an input method are no business of any handler. Safari reports the Enter that
// accepts a word after the composition has ended, and marks it only by this code.
addEventListener(
  "keydown",
  (event) => (event.isComposing || event.keyCode === 229) && event.stopImmediatePropagation(),
  { capture: true },
);

addEventListener("keydown", (event) => {
  const shortcut = SHORTCUTS.find(({ keys }) => isPressed(event, keys));
  if (!shortcut || state.phase !== "ready" || event.defaultPrevented) return;
  event.preventDefault();
  if (!hasOverlay()) attempt(shortcut.run);
});
