// A service worker, since a phone's browser shows notifications through nothing else. It handles no
// request and caches nothing.

const worker = /** @type {any} */ (self);

/** @param {{address: string}} data */
async function openInbox({ address }) {
  const [tab] = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  if (!tab) return worker.clients.openWindow(address);
  tab.postMessage("open the inbox");
  return tab.focus();
}

addEventListener("notificationclick", (/** @type {any} */ event) => {
  event.notification.close();
  event.waitUntil(openInbox(event.notification.data));
});
