import { html, nothing } from "lit-html";
import { section } from "../ui/layout.js";
import { hermesImport, importStatus } from "./hermes.js";

/** For the first-run page. It draws nothing unless the server has a `~/.hermes`. */
export function importOffer() {
  const status = importStatus().data;
  if (!status?.found) return nothing;
  const text = html`There is a Hermes home at <code>${status.found}</code>. Bring its profiles, keys
    and history along; it stays as it is.`;
  return html`<div class="card">
    ${section({ title: "Move in from Hermes", text }, hermesImport(status, status.found))}
  </div>`;
}
