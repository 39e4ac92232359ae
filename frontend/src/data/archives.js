// A profile as a zip file: out, and in.

import { html } from "lit-html";
import { api, messageOf } from "../api.js";
import { plural } from "../format.js";
import { pathUnder } from "../router.js";
import { currentProfile, local } from "../store.js";
import { button } from "../ui/button.js";
import { notice } from "../ui/states.js";
import { row } from "./row.js";

export function archives() {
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

  const { name, problem_field } = currentProfile();
  const href = `/api/profiles/${name}/export`;
  // A refused download would only say that it failed.
  const exported =
    problem_field === "config.yaml"
      ? row(
          `Export ${name}`,
          "Mend its config.yaml first, so that keys can be told from settings.",
          button({ label: "Download", icon: "download", disabled: true }),
        )
      : row(
          `Export ${name}`,
          "A zip file that another Hatstand imports.",
          button({ label: "Download", icon: "download", href, download: true }),
        );
  const choose = () => document.getElementById("archive-file")?.click();
  return html`<div class="stack tight">
    <ul class="list">
      ${exported}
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
