// One event stream per visible tab. A hidden tab gives its connection back and catches up later.

import { api, query } from "./api.js";
import { state, update } from "./store.js";

const RETRY_MS = 1500;

/** @typedef {(data: any, cursor: number) => void} Handler */

/** @type {Map<string, Set<Handler>>} */
const handlers = new Map();
/** @type {EventSource | null} */
let source = null;
/** @type {string | null} */
let watched = null;
let cursor = 0;
let retry = 0;
let failures = 0;

/**
 * Handle an event until `signal` aborts, or for good. "reload" means that some were missed.
 * @param {string} name
 * @param {Handler} handler
 * @param {AbortSignal} [signal]
 */
export function on(name, handler, signal) {
  if (!handlers.has(name)) {
    handlers.set(name, new Set());
    source?.addEventListener(name, dispatch);
  }
  handlers.get(name)?.add(handler);
  signal?.addEventListener("abort", () => handlers.get(name)?.delete(handler));
}

/**
 * Make sure of every event after a snapshot, and of one session's messages if it is named.
 * @param {number} snapshotCursor
 * @param {string | null} [sessionId]
 */
export function followFrom(snapshotCursor, sessionId = watched) {
  if (source && sessionId === watched && cursor <= snapshotCursor) return;
  cursor = Math.min(cursor || snapshotCursor, snapshotCursor);
  watched = sessionId;
  connect();
}

/** @param {MessageEvent} event */
function dispatch(event) {
  cursor = Number(event.lastEventId);
  const data = JSON.parse(event.data);
  for (const handler of handlers.get(event.type) ?? []) handler(data, cursor);
}

function disconnect() {
  clearTimeout(retry);
  source?.close();
  source = null;
}

function connect() {
  disconnect();
  if (document.hidden || !cursor || state.phase === "signed-out") return;
  source = new EventSource(`/api/events${query({ session: watched, after: cursor })}`);
  for (const name of handlers.keys()) source.addEventListener(name, dispatch);
  source.onopen = () => {
    failures = 0;
    update({ connected: true });
  };
  source.onerror = () => {
    disconnect();
    if (++failures > 2) update({ connected: false });
    retry = setTimeout(reconnect, state.connected ? 200 : RETRY_MS);
  };
}

/** A stream does not say why it failed. A request does, and shows the sign-in page if need be. */
async function reconnect() {
  try {
    await api.get("/inbox?limit=1", { profile: "" });
    retry = setTimeout(connect, 200);
  } catch {
    update({ connected: false });
    if (state.phase !== "signed-out") retry = setTimeout(reconnect, RETRY_MS);
  }
}

document.addEventListener("visibilitychange", connect);
addEventListener("online", connect);
addEventListener("offline", () => {
  disconnect();
  reconnect();
});
