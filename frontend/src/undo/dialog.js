// What one turn changed, taking it back, and the question about files that both changed.

import { html, nothing } from "lit-html";
import { repeat } from "lit-html/directives/repeat.js";
import { api, ApiError, query } from "../api.js";
import { changedFile } from "../files/changed-files.js";
import { plural } from "../format.js";
import { remote } from "../remote.js";
import { may } from "../roles.js";
import { observed, redraw } from "../store.js";
import { button } from "../ui/button.js";
import { openDialog, openForm } from "../ui/dialog.js";
import { checkbox, radioGroup } from "../ui/fields.js";
import { badge, loaded, notice } from "../ui/states.js";
import { toast } from "../ui/toast.js";

/** @typedef {{message_id?: number, checkpoint_ids?: string[], paths?: string[], redo?: boolean}} Request */

/** @type {Record<string, {label: string, description: string}>} */
const CHOICES = {
  merge: { label: "Keep the later changes", description: "The other lines are taken back." },
  keep: { label: "Leave the file as it is", description: "Nothing in it is taken back." },
  restore: { label: "Take back everything", description: "The later changes go too." },
};

const UNSURE =
  "What you saved in another program while the agent ran cannot be told from its work.";

/**
 * For an undo whose files are not on show. Lists those that may be the person's, and resolves with
 * the ones to leave alone, or with nothing if they cancel.
 * @type {(sessionId: string, request: Request) => Promise<Record<string, string> | undefined>}
 */
async function review(sessionId, request) {
  /** @type {Api.Undone} */
  const { files, unsure } = await api.post(`/sessions/${sessionId}/undo`, {
    ...request,
    preview: true,
  });
  if (!unsure.length) return {};
  const kept = new Set();
  /** @param {string} path */
  const row = (path) =>
    checkbox({
      label: path,
      checked: !kept.has(path),
      onChange: (goes) => (goes ? kept.delete(path) : kept.add(path)),
    });
  return openForm({
    title: `Undo the changes to ${plural(files.length, "file")}?`,
    action: "Undo",
    view: () =>
      html`<p class="muted">${UNSURE} Untick a file to leave it as it is.</p>
        <div class="turn-review">${files.map(row)}</div>`,
    submit: () => Object.fromEntries([...kept].map((path) => [path, "keep"])),
  });
}

/**
 * Asks about each file that has changed again. Resolves with nothing if the person cancels.
 * @param {string} sessionId
 * @param {Request} request
 * @param {object} [options]
 * @param {boolean} [options.putsBack] Whether, to the person, this puts the agent's changes back.
 * @param {boolean} [options.isUnseen] Whether the person has yet to see which files it concerns.
 */
export async function takeBack(
  sessionId,
  request,
  { putsBack = Boolean(request.redo), isUnseen = Boolean(request.message_id) } = {},
) {
  const kept = isUnseen ? await review(sessionId, request) : {};
  if (!kept) return undefined;
  /** @param {Record<string, string>} answers */
  async function send(answers = {}) {
    const choices = { ...kept, ...answers };
    /** @type {Api.Undone} */
    const reply = await api.post(`/sessions/${sessionId}/undo`, { ...request, choices });
    return { ...reply, left: reply.left.filter(({ path }) => choices[path] !== "keep") };
  }
  const undone = await send().catch((error) => {
    if (!isQuestion(error)) throw error;
    return choose(error.fields, send);
  });
  // A single file's row shows what happened, and has its own way back.
  if (undone) report(sessionId, request.paths ? { ...undone, files: [] } : undone, putsBack);
  return undone;
}

/**
 * @param {unknown} error
 * @returns {error is ApiError}
 */
const isQuestion = (error) => error instanceof ApiError && error.code === "both_changed";

/**
 * @param {Record<string, string[]>} first The choices for each file.
 * @param {(choices: Record<string, string>) => Promise<Api.Undone>} send
 */
function choose(first, send) {
  let offered = first;
  const picked = new Map();
  /** @type {(path: string) => string} */
  const choiceFor = (path) =>
    [picked.get(path), "merge", "keep"].find((each) => offered[path].includes(each));
  const question = (/** @type {string} */ path) =>
    radioGroup({
      label: path,
      value: choiceFor(path),
      choices: Object.entries(CHOICES)
        .filter(([value]) => offered[path].includes(value))
        .map(([value, words]) => ({ value, ...words })),
      onChange(choice) {
        picked.set(path, choice);
        redraw();
      },
    });
  function pickAll() {
    for (const path of Object.keys(offered)) picked.set(path, "restore");
    redraw();
  }
  return openForm({
    title: "Some files may hold your own changes",
    action: "Go on",
    view(error) {
      if (isQuestion(error)) offered = error.fields;
      return html`<p class="muted">Whatever you choose can be put back afterwards.</p>
        <div class="stack turn-questions">${Object.keys(offered).map(question)}</div>
        ${Object.keys(offered).length > 1 ? button({ label: "Choose to take back all", kind: "ghost", onClick: pickAll }) : nothing}`;
    },
    submit: () =>
      send(Object.fromEntries(Object.keys(offered).map((path) => [path, choiceFor(path)]))),
  });
}

/** @type {(sessionId: string, undone: Api.Undone, putsBack: boolean) => void} */
function report(sessionId, { files, left, problems, checkpoint_ids }, putsBack) {
  const [done, label] = putsBack ? ["Put back", "Undo"] : ["Undid", "Put back"];
  if (files.length) {
    const run = () => takeBack(sessionId, { checkpoint_ids }, { putsBack: !putsBack });
    toast(`${done} the changes to ${plural(files.length, "file")}.`, { action: { label, run } });
  }
  const more = left.length > 1 ? ` So did ${plural(left.length - 1, "other file")}.` : "";
  if (left.length)
    toast(`${left[0].path} stayed as it is.${more} ${left[0].reason}`, { failed: true });
  if (problems.length) toast(problems.join(" "), { failed: true });
}

/**
 * @param {Api.Checkpoint} checkpoint
 * @param {number} messageId
 * @param {() => boolean} hasLater Whether later turns have changes too.
 */
export function showTurn({ id, session_id }, messageId, hasLater) {
  const path = `/sessions/${session_id}/checkpoints/${id}`;
  const list = observed({ shown: 200 });

  /** @type {(request: Request, isUnseen?: boolean) => Promise<unknown>} */
  const own = (request, isUnseen) =>
    takeBack(session_id, { checkpoint_ids: [id], ...request }, { isUnseen });

  /** @type {(file: Api.TurnFile, opens: boolean) => View} */
  const row = (file, opens) =>
    html`<div class="turn-file ${file.undone ? "undone" : ""}">
      ${changedFile({ ...file, old_path: null }, () => remote(`${path}/diff${query({ path: file.path })}`), opens)}
      ${
        !may("owner")
          ? nothing
          : file.kept
            ? button({
                label: `${file.undone ? "Put back" : "Undo"} ${file.path}`,
                icon: file.undone ? "repeat" : "undo-2",
                iconOnly: true,
                onClick: () => own({ paths: [file.path], redo: file.undone }),
              })
            : badge("No copy", { kind: "warning" })
      }
    </div>`;

  /** @type {(changes: Api.TurnChanges, close: () => void) => View} */
  function view({ checkpoint, files, total }, close) {
    const stands = files.length < total || files.some((file) => file.kept && !file.undone);
    /** @type {(work: () => Promise<unknown>) => () => Promise<unknown>} */
    const closing = (work) => async () => (await work()) && close();
    const isUnseen = Math.min(list.shown, files.length) < total;
    const isUnsure = files.some((file) => file.unsure && !file.undone) && may("owner");
    const later = closing(() => takeBack(session_id, { message_id: messageId }));
    const more = () =>
      list.shown < files.length
        ? button({ label: "Show more", kind: "ghost", onClick: () => (list.shown += 200) })
        : notice({ text: `${plural(total - files.length, "more file")} not listed.` });
    return html`<div class="stack">
      ${checkpoint.problem ? notice({ kind: "warning", text: checkpoint.problem }) : nothing}
      ${
        total
          ? html`<div>
                ${repeat(
                  files.slice(0, list.shown),
                  (file) => file.path,
                  (file) => row(file, total === 1),
                )}
                ${isUnseen ? more() : nothing}
              </div>
              ${isUnsure ? html`<p class="meta">${UNSURE}</p>` : nothing}
              <div class="dialog-actions turn-actions" ?hidden=${!may("owner")}>
                ${checkpoint.undone ? button({ label: "Put back", onClick: closing(() => own({ redo: true })) }) : nothing}
                ${hasLater() ? button({ label: "Undo this and later turns", onClick: later }) : nothing}
                ${stands ? button({ label: "Undo this turn", kind: "primary", onClick: closing(() => own({}, isUnseen)) }) : nothing}
              </div>`
          : nothing
      }
    </div>`;
  }

  return openDialog({
    title: "What this turn changed",
    wide: true,
    view: (close) => loaded(remote(path, { on: ["checkpoint"] }), (data) => view(data, close)),
  });
}
