import { html, nothing } from "lit-html";
import { repeat } from "lit-html/directives/repeat.js";
import { plural } from "../format.js";
import { local } from "../store.js";
import { button } from "../ui/button.js";
import { diffView } from "../ui/diff.js";
import { disclosure } from "../ui/disclosure.js";
import { icon } from "../ui/icon.js";
import { badge, emptyState, loaded, notice } from "../ui/states.js";
import { addressOf, following } from "./following.js";

/**
 * @typedef {object} Change
 * @property {string} path
 * @property {string | null} old_path
 * @property {"added" | "modified" | "deleted" | "renamed" | "untracked"} status
 * @property {number | null} added
 * @property {number | null} removed
 */

const AT_ONCE = 200;
const BADGES = {
  added: badge("New", { kind: "success" }),
  untracked: badge("New", { kind: "success" }),
  deleted: badge("Deleted", { kind: "danger" }),
  renamed: badge("Renamed", { kind: "info" }),
  modified: nothing,
};

/** @type {(session: Session, source: import("../remote.js").Remote<any>) => View} */
export function changeList(session, source) {
  const { is_repository, branch, total } = source.data ?? {};
  return html`${
      is_repository
        ? html`<div class="files-path row">
            <span class="files-path-icon muted">${icon("git-branch")}</span>
            <span class="grow truncate">${branch ?? "Detached"}</span>
            <span class="meta">${plural(total, "file")} changed</span>
          </div>`
        : nothing
    }
    <div class="files-body">${loaded(source, (data) => rows(session, data))}</div>`;
}

/** @type {(session: Session, data: {is_repository: boolean, files: Change[], total: number}) => View} */
function rows(session, { is_repository, files, total }) {
  if (!is_repository) {
    return emptyState({ icon: "git-branch", text: "Changes show here when the folder is in git." });
  }
  if (!total) return emptyState({ icon: "check", text: "Nothing changed since the last commit." });
  const view = local(`changes ${session.id}`, () => ({ shown: AT_ONCE }));
  const row = (/** @type {Change} */ change) =>
    disclosure({
      kind: "files-change",
      summary: summary(change),
      body: () => diffOf(session, change),
      opens: total === 1,
    });
  const more = () =>
    view.shown < files.length
      ? button({ label: "Show more", kind: "ghost", onClick: () => (view.shown += AT_ONCE) })
      : notice({ text: `${plural(total - files.length, "more file")} not listed.` });
  return [
    repeat(files.slice(0, view.shown), ({ path }) => path, row),
    Math.min(view.shown, files.length) < total ? more() : nothing,
  ];
}

/** @param {Change} change */
const summary = ({ path, status, added, removed }) =>
  html`<span class="grow truncate files-end" title=${path}><bdi>${path}</bdi></span>
    ${BADGES[status]}
    ${
      added || removed
        ? html`<span class="diff-stat">
            <span class="success-text">+${added}</span> <span class="danger-text">−${removed}</span>
          </span>`
        : nothing
    }`;

/** @type {(session: Session, change: Change) => View} */
function diffOf(session, { path, old_path }) {
  const source = following(session, addressOf(session, "changes/diff", { path, old_path }));
  return loaded(source, ({ diff, cut }) => [
    diff.includes("\n@@ ")
      ? diffView(diff)
      : html`<p class="meta files-note">
          ${old_path ? `Was ${old_path}.` : "No lines of text differ."}
        </p>`,
    cut ? notice({ text: "This diff is too long to show whole." }) : nothing,
  ]);
}
