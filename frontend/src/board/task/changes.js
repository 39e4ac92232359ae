// What a task has changed, and the merge and cleanup of its worktree.

import { html, nothing } from "lit-html";
import { query } from "../../api.js";
import { changedFiles } from "../../files/changed-files.js";
import { plural } from "../../format.js";
import { may } from "../../roles.js";
import { button } from "../../ui/button.js";
import { openForm } from "../../ui/dialog.js";
import { icon } from "../../ui/icon.js";
import { menuButton } from "../../ui/menu.js";
import { emptyState, loaded } from "../../ui/states.js";
import { toast } from "../../ui/toast.js";
import { onForge, openPullRequest, push, updateFromBase } from "../forge/branch.js";
import { review } from "../review/comments.js";
import { cleanUp, post } from "../task-actions.js";
import { ofFiles } from "./following.js";

/** @typedef {Api.TaskChanges} Changes */

/** @type {(task: Task, changes: Changes) => Promise<void>} */
async function merge(task, { commits, uncommitted }) {
  let loose = uncommitted;
  const parts = [commits && plural(commits, "commit"), loose && plural(loose, "uncommitted file")];
  const merged = await openForm({
    title: `Merge into ${task.base_branch}?`,
    action: loose ? "Commit and merge" : "Merge",
    view: () =>
      html`<p class="muted">
        This brings ${parts.filter(Boolean).join(" and ")} into <code>${task.base_branch}</code> of
        <code>${task.repository}</code>. If they conflict, that branch stays as it is.
      </p>`,
    async submit() {
      if (loose) await post(task, "commit");
      loose = 0;
      return post(task, "merge");
    },
  });
  if (merged) toast(`Merged into ${task.base_branch}`);
}

/** @param {Task} task */
async function removeWorktree(task) {
  const result = await cleanUp(task);
  if (result?.branch_kept)
    toast("Worktree removed. Its branch holds unmerged commits, so it stays.");
  else if (result)
    toast(result.removed ? "Worktree removed" : "The repository is gone, so the files were kept.");
}

/**
 * One button for the usual way on, and a menu for the rest.
 * @type {(task: Task, changes: Changes, onForge: Api.TaskOnForge) => View}
 */
function actions(task, changes, { forge, project, pull, unpushed }) {
  const [isActive, base] = [!task.archived_at, task.base_branch];
  const disabled = !changes.commits && !changes.uncommitted;
  const [hasAccount, isOpen] = [isActive && Boolean(forge), pull?.state === "open"];
  const isOnForge = hasAccount && Boolean(project);
  const merging = {
    icon: "git-merge",
    disabled,
    label: "Merge",
    run: () => void merge(task, changes),
  };
  const opening = {
    icon: "git-pull-request",
    disabled,
    label: "Pull request",
    run: () => openPullRequest(task, changes),
  };
  const pushing = {
    icon: "upload",
    disabled: isOpen ? !unpushed && !changes.uncommitted : disabled,
    label: "Push",
    run: () => push(task),
  };
  /** @type {(label: string, source: "local" | "forge") => import("../../ui/menu.js").MenuItem} */
  const updating = (label, source) => ({
    label,
    icon: "download",
    run: () => updateFromBase(task, source),
  });
  const { run, ...usual } = !isOnForge ? merging : isOpen ? pushing : opening;
  return [
    button({ ...usual, onClick: run }),
    menuButton("Branch actions", () => [
      isOnForge && updating(`Update from ${base} on ${forge}`, "forge"),
      isActive && updating(`Update from ${isOnForge ? "your " : ""}${base}`, "local"),
      isOnForge && !isOpen && { ...pushing, label: "Push only" },
      isOnForge ? { ...merging, label: `Merge into your ${base}` } : hasAccount && opening,
      Boolean(task.worktree) && {
        label: "Remove worktree",
        icon: "trash",
        run: () => removeWorktree(task),
      },
    ]),
  ];
}

/** @type {(task: Task, changes: Changes) => View} */
function toolbar(task, changes) {
  const published = may("owner") && onForge(task).data;
  return html`<div class="row changes-bar">
    <span class="row grow muted">
      ${icon("git-branch")}
      <span>
        ${plural(changes.total, "file")}${changes.commits ? ` and ${plural(changes.commits, "commit")}` : ""}
        ahead of
        <code>${task.base_branch}</code>
      </span>
    </span>
    ${published ? actions(task, changes, published) : nothing}
  </div>`;
}

/** @param {Task} task */
function noChanges(task) {
  const text = !task.repository
    ? "Files that agents write show here after each turn, if the folder is the task’s own or in git."
    : task.worktree
      ? `Nothing differs from ${task.base_branch}.`
      : "This task has no worktree now. Its next turn makes one.";
  return emptyState({ icon: "file-diff", title: "No changes", text });
}

/** @param {Task} task */
export function changesView(task) {
  const comments = review(task);
  /** @param {{path: string}} change */
  const diffOf = ({ path }) => ofFiles(task.id, `/diff${query({ path })}`);
  return loaded(ofFiles(task.id, "/changes"), (/** @type {Changes} */ changes) => [
    task.worktree || changes.commits ? toolbar(task, changes) : nothing,
    changes.total
      ? html`<div>${changedFiles(`task ${task.id}`, changes, diffOf, comments.ofFile)}</div>`
      : noChanges(task),
    comments.rest(changes.total > 0),
  ]);
}
