// What has been typed or attached and not sent, per profile and session. It survives a reload.

import { on } from "../events.js";
import { observed, redraw } from "../store.js";

/** @typedef {{file: File, stored?: FilePart}} Attachment */
/** @typedef {{text: string, attachments: Attachment[]}} Unsent */

/**
 * @typedef {object} Draft
 * @property {string} key
 * @property {string} text
 * @property {Attachment[]} attachments
 * @property {Unsent[]} sending What has left the box and is not acknowledged yet.
 * @property {{error: unknown, sent: string, clientId: string} | null} failure
 * @property {Promise<unknown>} outbox Messages leave one after the other.
 */

/** @type {Map<string, Draft>} */
const drafts = new Map();
let fileWork = Promise.resolve();

/** @type {(profile: string, sessionId: string | null) => string} */
const keyOf = (profile, sessionId) => `hatstand-draft:${profile}:${sessionId ?? "new"}`;

/** Set while a draft has files, so that one without them never opens their database. */
const filesMark = (/** @type {string} */ key) => `${key} files`;

/**
 * In turn, and at best effort: what the browser will not store is still in the page.
 * @param {(kept: typeof import("./kept-files.js")) => Promise<unknown>} work
 */
function withKeptFiles(work) {
  fileWork = fileWork
    .then(async () => void (await work(await import("./kept-files.js"))))
    .catch(() => {});
}

/** @type {(key: string, text: string) => void} */
function keep(key, text) {
  try {
    if (text) localStorage.setItem(key, text);
    else localStorage.removeItem(key);
  } catch {
    // The browser's storage is full. The text is still in the page, and can still be sent.
  }
}

/** @type {(key: string, files: () => File[]) => void} */
const keepFiles = (key, files) =>
  withKeptFiles(async ({ write }) => {
    const now = files();
    await write(key, now);
    keep(filesMark(key), now.length ? "yes" : "");
  });

/** @type {(profile: string, sessionId: string | null) => Draft} */
export function draftOf(profile, sessionId) {
  const key = keyOf(profile, sessionId);
  const known = drafts.get(key);
  if (known) return known;
  /** @type {Draft} */
  const draft = observed({
    key,
    text: localStorage.getItem(key) ?? "",
    attachments: [],
    sending: [],
    failure: null,
    outbox: Promise.resolve(),
  });
  drafts.set(key, draft);
  if (localStorage.getItem(filesMark(key))) {
    withKeptFiles(async ({ read }) => {
      const kept = (await read(key)).map((file) => ({ file }));
      draft.attachments = [...kept, ...draft.attachments];
    });
  }
  return draft;
}

/** @param {Draft} draft */
export function saveText(draft) {
  const texts = [...draft.sending, draft].map(({ text }) => text);
  keep(draft.key, texts.filter(Boolean).join("\n\n"));
}

/**
 * The box already shows the text, so the page is drawn only if there is now something to send, or
 * no longer anything.
 * @type {(draft: Draft, text: string) => void}
 */
export function setTyped(draft, text) {
  if (!text.trim() !== !draft.text.trim()) redraw();
  Object.defineProperty(draft, "text", { value: text }); // Unlike an assignment, not observed.
  saveText(draft);
}

/** @param {Draft} draft */
export function saveFiles(draft) {
  const files = () =>
    [...draft.sending, draft].flatMap(({ attachments }) => attachments.map(({ file }) => file));
  keepFiles(draft.key, files);
}

/** @param {Draft} draft */
const hasFiles = (draft) => [...draft.sending, draft].some((each) => each.attachments.length);

/** @param {string} key */
function unsave(key, hadFiles = Boolean(localStorage.getItem(filesMark(key)))) {
  keep(key, "");
  if (hadFiles) keepFiles(key, () => []);
}

/**
 * A new session takes over the draft that began it, with whatever was typed meanwhile.
 * @type {(draft: Draft, profile: string, sessionId: string) => void}
 */
export function handOver(draft, profile, sessionId) {
  drafts.delete(draft.key);
  unsave(draft.key, hasFiles(draft));
  draft.key = keyOf(profile, sessionId);
  drafts.set(draft.key, draft);
  saveText(draft);
  if (hasFiles(draft)) saveFiles(draft);
  redraw();
}

/** Of every draft that this browser holds. */
export const savedKeys = () =>
  Object.keys(localStorage).flatMap((name) => /^hatstand-draft:\S+/.exec(name) ?? []);

/**
 * A later profile of the same name must not find them.
 * @param {Profile[]} profiles Those that exist.
 */
export function forgetOtherDrafts(profiles) {
  for (const key of savedKeys()) {
    if (profiles.some(({ name }) => name === key.split(":")[1])) continue;
    drafts.delete(key);
    unsave(key);
  }
}

/** Resolves once the files are gone too. */
export function forgetDrafts() {
  forgetOtherDrafts([]);
  withKeptFiles(({ clear }) => clear());
  return fileWork;
}

// The page still holds the draft, should the deletion be undone.
on("session_deleted", ({ id }) => {
  for (const key of savedKeys()) if (key.endsWith(`:${id}`)) unsave(key);
});
