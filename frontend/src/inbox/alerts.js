// Tells a person who is looking elsewhere. A hidden tab has no stream, so it asks now and then.

import { api } from "../api.js";
import { on } from "../events.js";
import { navigate, pathTo } from "../router.js";
import { redraw, state, update } from "../store.js";

const OPTED_IN = "hatstand-notifications";
const POLL_MS = 10_000;

/** When the newest item so far was made, by the server's clock; null until it is known. */
let newest = /** @type {number | null} */ (null);
let poll = 0;

export const canNotify = () => "Notification" in window;

export const notificationsOn = () =>
  canNotify() && Notification.permission === "granted" && localStorage.getItem(OPTED_IN) === "on";

export async function toggleNotifications() {
  if (notificationsOn()) localStorage.removeItem(OPTED_IN);
  else if ((await Notification.requestPermission()) === "granted")
    localStorage.setItem(OPTED_IN, "on");
  else
    throw new Error(
      "This browser blocks notifications from Hatstand. Allow them in its site settings.",
    );
  redraw();
}

/** @param {InboxItem} item */
function notify({ id, profile, title, created_at }) {
  const isNew = newest === null || created_at > newest;
  newest = Math.max(newest ?? 0, created_at);
  if (!isNew || !notificationsOn() || (!document.hidden && document.hasFocus())) return;
  try {
    // The tag makes several tabs show one notification.
    new Notification(`${profile ?? "Hatstand"} needs you`, { body: title, tag: id }).onclick =
      () => {
        focus();
        navigate(pathTo("inbox"));
      };
  } catch {
    // Phone browsers show notifications only through a push service.
  }
}

async function check() {
  if (state.phase !== "ready") return;
  /** @type {{items: InboxItem[], count: number} | null} */
  const inbox = await api.get("/inbox?limit=5").catch(() => null);
  if (!inbox) return;
  newest ??= inbox.items[0]?.created_at ?? 0;
  inbox.items.toReversed().forEach(notify);
  if (document.hidden) update({ inboxCount: inbox.count });
}

function pollWhileHidden() {
  clearInterval(poll);
  if (!document.hidden) return;
  poll = setInterval(check, POLL_MS);
  check();
}

on("inbox", ({ count, added }) => {
  update({ inboxCount: count });
  if (added) notify(added);
});
document.addEventListener("visibilitychange", pollWhileHidden);
pollWhileHidden();
