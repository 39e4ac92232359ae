import { html, nothing } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { api } from "../api.js";
import { fileSize, folderName } from "../format.js";
import { may } from "../roles.js";
import { local } from "../store.js";
import { button } from "../ui/button.js";
import { disclosure } from "../ui/disclosure.js";
import { icon } from "../ui/icon.js";
import { lazy } from "../ui/lazy.js";
import { badge, emptyState, loaded } from "../ui/states.js";
import { addressOf, following } from "./following.js";
import { preview, previewOf } from "./preview.js";
import { unsavedText } from "./unsaved.js";

const PAGE_SIZE = 200;

const editor = lazy(() => import("./editor.js"));

/**
 * Asks first, since a browser does not show why a download was refused.
 * @param {string} address
 */
async function download(address) {
  const href = `/api${address}`;
  const reply = await fetch(href, { method: "HEAD" }).catch(() => null);
  if (!reply?.ok) await api.get(address); // Throws the server's reason.
  Object.assign(document.createElement("a"), { href, download: "" }).click();
}

/** @typedef {{folder: string, file: string, filter: string, editing: boolean}} Place */

/** @type {(place: Place, next: Partial<Place>) => void} */
function go(place, next) {
  Object.assign(place, { editing: false }, next);
  // What was clicked is about to disappear, and would take the focus with it.
  /** @type {HTMLElement | null} */ (document.querySelector(".files-path"))?.focus();
}

/** @type {(session: Session, place: Place) => View} */
export function browser(session, place) {
  const { folder, file } = place;
  const parent = folder.split("/").slice(0, -1).join("/");
  const path = file || folder || folderName(session);
  const isEditing = file && (place.editing || unsavedText(session, file).text !== null);
  const canEdit =
    file && may("owner") && !isEditing && previewOf(session, file).data?.kind === "text";
  return html`<div class="files-path row" tabindex="-1">
      ${
        file || folder
          ? button({
              label: file ? "Back to the folder" : "Up one folder",
              icon: file ? "arrow-left" : "corner-left-up",
              iconOnly: true,
              onClick: () => go(place, file ? { file: "" } : { folder: parent, filter: "" }),
            })
          : html`<span class="files-path-icon muted">${icon("folder-open")}</span>`
      }
      <span class="grow truncate files-end" title=${path}><bdi>${path}</bdi></span>
      ${canEdit ? button({ label: "Edit this file", icon: "pencil", iconOnly: true, onClick: () => (place.editing = true) }) : nothing}
      ${
        file
          ? button({
              label: "Download",
              icon: "download",
              iconOnly: true,
              onClick: () => download(addressOf(session, "files/content", { path: file })),
            })
          : html`<input
              class="input files-filter"
              type="search"
              aria-label="Filter this folder"
              placeholder="Filter"
              maxlength="255"
              .value=${live(place.filter)}
              @input=${(/** @type {any} */ event) => (place.filter = event.target.value)}
            />`
      }
    </div>
    ${
      isEditing
        ? editor(({ view }) => view(session, file, place))
        : file
          ? html`<div class="files-body files-preview">${preview(session, file)}</div>`
          : html`<div class="files-body">${listing(session, place, null, 0)}</div>`
    }`;
}

/** @type {(session: Session, place: Place, cursor: string | null, before: number) => View} */
function listing(session, place, cursor, before) {
  const values = { path: place.folder, q: place.filter, limit: PAGE_SIZE, cursor };
  const address = addressOf(session, "files", values);
  const page = local(`page ${address}`, () => ({ continued: false }));
  return loaded(following(session, address), ({ entries, total, next_cursor }) => {
    if (!total) {
      const text = place.filter ? "No name in this folder contains that." : "This folder is empty.";
      return emptyState({ icon: "folder-open", text });
    }
    const shown = before + entries.length;
    const more = () =>
      page.continued
        ? listing(session, place, next_cursor, shown)
        : button({
            label: `Show more (${(total - shown).toLocaleString()} left)`,
            kind: "ghost",
            onClick: () => (page.continued = true),
          });
    const rows = entries.map((/** @type {Api.FolderEntry} */ entry) =>
      entry.closed ? closedRow(entry) : row(place, entry),
    );
    return [rows, next_cursor ? more() : nothing];
  });
}

/** @param {Api.FolderEntry} entry */
const closedRow = ({ name, closed }) =>
  disclosure({
    kind: "files-change",
    summary: html`${icon("lock", "muted")}
      <span class="grow truncate muted">${name}</span> ${badge("Closed")}`,
    body: () => html`<p class="meta files-note">${closed}</p>`,
  });

/** @type {(place: Place, entry: Api.FolderEntry) => View} */
const row = (place, { name, path, is_folder, size }) =>
  html`<button
    type="button"
    class="files-row"
    title=${name}
    @click=${() => go(place, is_folder ? { folder: path, filter: "" } : { file: path })}
  >
    ${icon(is_folder ? "folder" : "file", is_folder ? "accent-text" : "muted")}
    <span class="grow truncate">${name}</span>
    ${size === null ? nothing : html`<span class="meta">${fileSize(size)}</span>`}
  </button>`;
