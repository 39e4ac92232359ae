// What has been typed and not sent, per profile and session. The text also survives a reload.

import { observed, redraw } from "../store.js";

/** @typedef {{file: File, stored?: FilePart}} Attachment */

/**
 * @typedef {object} Draft
 * @property {string} key
 * @property {string} text
 * @property {Attachment[]} attachments
 * @property {string[]} sending Texts that have left the box and are not acknowledged yet.
 * @property {{error: unknown, sent: string, clientId: string} | null} failure
 * @property {Promise<unknown>} outbox Messages leave one after the other.
 */

/** @type {Map<string, Draft>} */
const drafts = new Map();

/** @type {(profile: string, sessionId: string | null) => string} */
const keyOf = (profile, sessionId) => `hatstand-draft:${profile}:${sessionId ?? "new"}`;

/** @type {(profile: string, sessionId: string | null) => Draft} */
export function draftOf(profile, sessionId) {
  const key = keyOf(profile, sessionId);
  const draft =
    drafts.get(key) ??
    observed({
      key,
      text: localStorage.getItem(key) ?? "",
      attachments: [],
      sending: [],
      failure: null,
      outbox: Promise.resolve(),
    });
  drafts.set(key, draft);
  return draft;
}

/** @param {Draft} draft */
export function save(draft) {
  const text = [...draft.sending, draft.text].filter(Boolean).join("\n\n");
  try {
    if (text) localStorage.setItem(draft.key, text);
    else localStorage.removeItem(draft.key);
  } catch {
    // The browser's storage is full. The text is still in the page, and can still be sent.
  }
}

/**
 * A new session takes over the draft that began it, with whatever was typed meanwhile.
 * @type {(draft: Draft, profile: string, sessionId: string) => void}
 */
export function handOver(draft, profile, sessionId) {
  drafts.delete(draft.key);
  localStorage.removeItem(draft.key);
  draft.key = keyOf(profile, sessionId);
  drafts.set(draft.key, draft);
  save(draft);
  redraw();
}
