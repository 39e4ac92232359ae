import { api, query } from "../api.js";
import { fileSize } from "../format.js";
import { toast } from "../ui/toast.js";
import { saveFiles, saveText } from "./drafts.js";

/** @import { Attachment, Draft } from "./drafts.js" */

const MAX_ATTACHMENT_BYTES = 25 * 2 ** 20;
const MOST_ATTACHMENTS = 50;

/** `crypto.randomUUID` is missing on a plain-HTTP address. */
export const newClientId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {File} file */
async function problemWith(file) {
  if (file.size > MAX_ATTACHMENT_BYTES) return `is ${fileSize(file.size)}. The limit is 25 MB.`;
  // A dropped folder looks like a file until it is read, and would fail as a lost connection.
  const unreadable = () => "cannot be read. If it is a folder, attach the files in it.";
  return file
    .slice(0, 1)
    .arrayBuffer()
    .then(() => null, unreadable);
}

/** @type {(draft: Draft, files: Iterable<File>) => Promise<void>} */
export async function attach(draft, files) {
  for (const file of [...files]) {
    const problem = await problemWith(file);
    if (problem) toast(`${file.name} ${problem}`, { failed: true });
    else if (draft.attachments.length < MOST_ATTACHMENTS)
      draft.attachments = [...draft.attachments, { file }];
    else toast(`A message takes at most ${MOST_ATTACHMENTS} files.`, { failed: true });
  }
  saveFiles(draft);
}

/** @type {(draft: Draft, attachment: Attachment) => void} */
export function detach(draft, attachment) {
  draft.attachments = draft.attachments.filter((other) => other !== attachment);
  saveFiles(draft);
}

/** @type {(sessionId: string, attachment: Attachment) => Promise<string>} */
async function upload(sessionId, attachment) {
  const { file } = attachment;
  const path = `/sessions/${sessionId}/attachments${query({ name: file.name })}`;
  const stored =
    attachment.stored ?? (await api.post(path, file, { type: "application/octet-stream" }));
  attachment.stored = stored;
  return stored.id;
}

/**
 * Empty the box and send what was in it. If that fails it all comes back, and sending it again
 * reuses its id, so a message whose reply was lost is not stored twice.
 * @param {Draft} draft
 * @param {string} profile The profile on show now, whatever the tab shows by the time it leaves.
 * @param {() => Promise<string>} sessionId
 * @returns {Promise<{session_id: string} | undefined>}
 */
export function send(draft, profile, sessionId) {
  const { text, attachments, failure } = draft;
  const sent = JSON.stringify([text, attachments.map(({ file }) => file.name)]);
  const clientId = failure?.sent === sent ? failure.clientId : newClientId();
  Object.assign(draft, {
    text: "",
    attachments: [],
    failure: null,
    sending: [...draft.sending, { text, attachments }],
  });

  const sending = draft.outbox.then(async () => {
    try {
      const id = await sessionId();
      const files = await Promise.all(attachments.map((attachment) => upload(id, attachment)));
      const message = { text, attachments: files, client_id: clientId };
      return await api.post(`/sessions/${id}/messages`, message, { profile });
    } catch (error) {
      draft.text = [text, draft.text].filter(Boolean).join("\n\n");
      draft.attachments = [...attachments, ...draft.attachments];
      draft.failure = { error, sent, clientId };
    } finally {
      draft.sending = draft.sending.slice(1);
      saveText(draft);
      if (attachments.length) saveFiles(draft);
    }
  });
  draft.outbox = sending;
  return sending;
}
