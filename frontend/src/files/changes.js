import { html, nothing } from "lit-html";
import { plural } from "../format.js";
import { icon } from "../ui/icon.js";
import { emptyState, loaded } from "../ui/states.js";
import { changedFiles } from "./changed-files.js";
import { addressOf, following } from "./following.js";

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

/** @type {(session: Session, data: {is_repository: boolean, files: any[], total: number}) => View} */
function rows(session, { is_repository, files, total }) {
  if (!is_repository) {
    return emptyState({ icon: "git-branch", text: "Changes show here when the folder is in git." });
  }
  if (!total) return emptyState({ icon: "check", text: "Nothing changed since the last commit." });
  return changedFiles(session.id, { files, total }, ({ path, old_path }) =>
    following(session, addressOf(session, "changes/diff", { path, old_path })),
  );
}
