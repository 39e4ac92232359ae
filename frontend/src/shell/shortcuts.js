import { openSwitcher } from "../profiles/switcher.js";
import { navigate, pathTo } from "../router.js";
import { state } from "../store.js";
import { hasOverlay } from "../ui/overlay.js";
import { attempt } from "../ui/toast.js";

export const openPalette = async () => (await import("../find/palette.js")).openPalette();
export const openShortcutSheet = async () => (await import("./shortcut-sheet.js")).openSheet();

export const focusComposer = () => document.getElementById("composer")?.focus();

export async function startSession() {
  await navigate(pathTo());
  focusComposer();
}

function switchByKeyboard() {
  const trigger = document.querySelector(".profile-switcher");
  if (trigger instanceof HTMLElement) openSwitcher(trigger);
}

/**
 * Those with `command` take Ctrl or ⌘ and work anywhere; the rest, wherever no text is being typed.
 * @type {{label: string, key: string, command?: boolean, shift?: boolean, run: () => unknown}[]}
 */
export const SHORTCUTS = [
  { label: "Search and commands", key: "k", command: true, run: openPalette },
  { label: "New session", key: "o", command: true, shift: true, run: startSession },
  { label: "Switch profile", key: ".", command: true, run: switchByKeyboard },
  { label: "These shortcuts", key: "/", command: true, run: openShortcutSheet },
  { label: "Search and commands", key: "/", run: openPalette },
  { label: "New session", key: "n", run: startSession },
  { label: "Switch profile", key: "p", run: switchByKeyboard },
  { label: "Write a message", key: "m", run: focusComposer },
  { label: "Inbox", key: "i", run: () => navigate(pathTo("inbox")) },
  { label: "Board", key: "b", run: () => navigate(pathTo("board")) },
  { label: "These shortcuts", key: "?", run: openShortcutSheet },
];

addEventListener("keydown", (event) => {
  if (state.phase !== "ready" || hasOverlay() || event.altKey || event.defaultPrevented) return;
  const command = event.ctrlKey || event.metaKey;
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  const shortcut = SHORTCUTS.find(
    (candidate) =>
      candidate.key === event.key?.toLowerCase() &&
      Boolean(candidate.command) === command &&
      (!candidate.shift || event.shiftKey),
  );
  if (!shortcut || (typing && !command)) return;
  event.preventDefault();
  attempt(shortcut.run);
});
