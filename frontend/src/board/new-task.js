import { html, nothing } from "lit-html";
import { api, fieldError } from "../api.js";
import { clientOf } from "../clients/view.js";
import { draft } from "../drafts.js";
import { chooseFolder } from "../profiles/folder-browser.js";
import { may } from "../roles.js";
import { navigate, pathTo } from "../router.js";
import { profileNamed, state } from "../store.js";
import { button } from "../ui/button.js";
import { openForm } from "../ui/dialog.js";
import { field, segmented, textField } from "../ui/fields.js";
import { toast } from "../ui/toast.js";
import { forClient } from "./for-client.js";
import { profileChoice } from "./profile-choice.js";
import { setUpOffer } from "./repository/settings.js";
import { autoStarts, pinnedProfile } from "./steps.js";

const ISSUE = /^https?:\/\/\S+\/(issues|work_items)\/\d+([/?#]\S*)?$/;
const PLACES = [
  { value: "new", label: "New folder", hint: "It gets an empty folder of its own." },
  {
    value: "repository",
    label: "Git repository",
    hint: "It gets its own branch and worktree. Your checkout stays as it is.",
  },
  {
    value: "workspace",
    label: "Existing folder",
    hint: "Its agents change the files in this folder directly.",
  },
];

/** @param {Workflow} workflow */
export async function openNewTask(workflow) {
  const choice = profileChoice("task_create", state.profile);
  // A board's tasks are mostly of one kind. The path is not kept: it belongs to a profile.
  const placeKey = `hatstand-place:${workflow.id}`;
  const form = draft(`new task ${workflow.id}`, {
    title: "",
    description: "",
    place: localStorage.getItem(placeKey) ?? "new",
    base: "",
    path: /** @type {string | null} */ (null),
  });
  const isIssue = () => may("owner") && ISSUE.test(form.title.trim());
  const path = () => form.path ?? profileNamed(choice.chosen()?.profile)?.default_workspace ?? "";

  function pinnedHint() {
    const mapped = forClient(workflow, clientOf(choice.chosen()?.profile));
    const names = mapped.steps
      .filter(autoStarts)
      .flatMap((step) => pinnedProfile(mapped, step) ?? []);
    return names.length
      ? `Steps that name their own profile keep it: ${[...new Set(names)].join(", ")}.`
      : null;
  }

  async function browse() {
    form.path =
      (await chooseFolder({ start: path(), profile: choice.chosen()?.profile })) ?? form.path;
  }

  /** @param {unknown} error */
  const folderFields = (error) =>
    html`<div class="folder-fields">
      ${textField({ label: "Path", mono: true, required: true, value: path(), error: fieldError(error, form.place) && "Check this path.", onInput: (text) => (form.path = text) })}
      ${may("owner") ? button({ label: "Browse", icon: "folder-open", onClick: () => void browse() }) : nothing}
      ${
        form.place === "repository"
          ? textField({
              label: "Base branch",
              mono: true,
              placeholder: "Current",
              value: form.base,
              onInput: (text) => (form.base = text),
            })
          : nothing
      }
    </div>`;

  /** @type {Task | undefined} */
  const task = await openForm({
    title: "New task",
    action: "Create task",
    wide: true,
    draft: form,
    valid: () => Boolean(form.title.trim()),
    view: (error) => [
      textField({
        label: "Title",
        autofocus: true,
        placeholder: may("owner") ? "A few words, or an issue’s address" : "",
        hint: isIssue() ? "The task gets this issue’s title and text, and waits for you." : null,
        value: form.title,
        onInput: (text) => (form.title = text),
      }),
      isIssue()
        ? nothing
        : textField({
            label: "Description",
            rows: 5,
            placeholder: "What should be done, and how will you know that it is?",
            value: form.description,
            onInput: (text) => (form.description = text),
          }),
      choice.view(pinnedHint()),
      field(
        { label: "Works in", hint: PLACES.find(({ value }) => value === form.place)?.hint },
        segmented({
          label: "Works in",
          value: form.place,
          choices: PLACES,
          onChange: (value) => (form.place = value),
        }),
      ),
      form.place === "new" ? nothing : folderFields(error),
      form.place === "repository" ? setUpOffer(path().trim(), choice.chosen()?.profile) : nothing,
    ],
    submit() {
      const profile = choice.chosen()?.profile;
      const { title, description } = form;
      return api.post(isIssue() ? "/issue-tasks" : "/tasks", {
        workflow_id: workflow.id,
        ...(isIssue() ? { url: title.trim() } : { title, description }),
        profile,
        repository: form.place === "repository" ? path().trim() : null,
        base_branch: form.base.trim() || null,
        workspace: form.place === "workspace" ? path().trim() : null,
      });
    },
  });
  if (!task) return;
  localStorage.setItem(placeKey, form.place);
  const open = () => navigate(pathTo("board", "task", task.id));
  toast(`Task #${task.number} created`, { action: { label: "Open", run: open } });
}
