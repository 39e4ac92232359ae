// Moving data in and out.

import { html, nothing } from "lit-html";
import { api, messageOf } from "../api.js";
import { plural } from "../format.js";
import { remote } from "../remote.js";
import { pathUnder } from "../router.js";
import { local, state } from "../store.js";
import { button } from "../ui/button.js";
import { copyButton } from "../ui/copy.js";
import { page, section } from "../ui/layout.js";
import { badge, loaded, notice } from "../ui/states.js";
import { eraseProfile, erasing } from "./erase.js";
import { hermesImport, importStatus } from "./hermes.js";

const BACKUP = "hatstand backup hatstand-backup.tar.gz";

export function view() {
  const folder = remote("/data", { on: ["profiles"] });
  return page({ title: "Data" }, [
    section(
      {
        title: "Import from Hermes",
        text: "Brings profiles, keys, memory, skills, schedules and history. The source is never changed, and importing again adds only what is new.",
      },
      html`<div class="card">${loaded(importStatus(), (status) => hermesImport(status))}</div>`,
    ),
    section(
      {
        title: "Move a profile",
        text: "An archive holds settings, memory, skills, schedules and sessions, but no keys.",
      },
      archives(),
    ),
    section(
      {
        title: "Back up everything",
        text: "Run this on the server, also while it serves. The file holds your keys.",
      },
      html`<div class="stack tight">
        <div class="data-command"><code class="grow">${BACKUP}</code>${copyButton(BACKUP)}</div>
        <p class="meta">
          ${folder.data && html`The data folder is <code>${folder.data.path}</code>.`}
        </p>
      </div>`,
    ),
    section(
      {
        title: "Erase a profile",
        text: "For when a contract ends: nothing of the profile stays in the data folder.",
      },
      loaded(folder, ({ deleted_profiles }) => erasable(deleted_profiles)),
    ),
  ]);
}

/** @type {(title: string, text: string, action: View) => View} */
const row = (title, text, action) =>
  html`<li class="data-row">
    <div class="grow">
      <strong>${title}</strong>
      <p class="meta">${text}</p>
    </div>
    ${action}
  </li>`;

function archives() {
  const upload = local("archive-upload", () => ({
    outcome: /** @type {View} */ (null),
    busy: false,
  }));

  /** @param {{target: HTMLInputElement}} event */
  async function send({ target }) {
    const [file] = target.files ?? [];
    if (!file) return;
    Object.assign(upload, { busy: true, outcome: notice({ text: `Importing ${file.name}…` }) });
    try {
      upload.outcome = arrived(
        await api.post("/imports/profile", file, { type: "application/zip" }),
      );
    } catch (error) {
      upload.outcome = notice({ kind: "danger", text: messageOf(error) });
    }
    upload.busy = false;
    target.value = "";
  }

  const href = `/api/profiles/${state.profile}/export`;
  const choose = () => document.getElementById("archive-file")?.click();
  return html`<div class="stack tight">
    <ul class="list">
      ${row(`Export ${state.profile}`, "A zip file that another Hatstand imports.", button({ label: "Download", icon: "download", href, download: true }))}
      ${row("Import an archive", "It becomes a new profile, and changes no other.", button({ label: "Choose file", icon: "upload", disabled: upload.busy, onClick: choose }))}
    </ul>
    <input id="archive-file" type="file" accept=".zip" hidden @change=${send} />
    <div role="status" ?hidden=${!upload.outcome}>${upload.outcome}</div>
  </div>`;
}

/** @param {{profile: string, sessions: number, notes: string[]}} result */
const arrived = ({ profile, sessions, notes }) =>
  notice({
    kind: "success",
    text: html`Imported ${profile} with ${plural(sessions, "session")}.
    ${notes.map((note) => html`<p class="meta">${note.replaceAll("`", "")}</p>`)}`,
    action: button({ label: "Set it up", small: true, href: pathUnder(profile, "settings") }),
  });

/** @param {string[]} deleted */
function erasable(deleted) {
  const erase = (/** @type {string} */ name) =>
    erasing[name]
      ? badge("Erasing", { icon: "loader-circle" })
      : button({ label: "Erase…", icon: "trash", onClick: () => eraseProfile(name) });
  return html`<ul class="list">
    ${
      state.profile === "default"
        ? row("default", "This profile always exists. Switch to another one to erase it.", nothing)
        : row(state.profile, "This profile, with all of its history.", erase(state.profile))
    }
    ${deleted.map((name) => row(name, "Deleted, but its history and keys are still here.", erase(name)))}
  </ul>`;
}
