// The ways to get a workflow: a template, a blank one, a file or a git folder.

import { html, nothing } from "lit-html";
import { api } from "../api.js";
import { plural } from "../format.js";
import { remote } from "../remote.js";
import { navigate, pathTo } from "../router.js";
import { observed, state } from "../store.js";
import { button, whileBusy } from "../ui/button.js";
import { askText, openDialog, openForm } from "../ui/dialog.js";
import { textField } from "../ui/fields.js";
import { icon } from "../ui/icon.js";
import { page, section } from "../ui/layout.js";
import { loaded, loadingState, notice } from "../ui/states.js";
import { attempt } from "../ui/toast.js";
import { stepTrail } from "./marks.js";
import { caveats, mapRole, roleField } from "./roles.js";

const BLANK_STEPS = [
  { name: "To do" },
  {
    name: "Doing",
    color: "bg-blue-500",
    events: {
      on_enter: [{ type: "auto_start_agent" }],
      on_turn_complete: [{ type: "move_to_next" }],
    },
  },
  { name: "Check", color: "bg-yellow-500" },
  { name: "Done", color: "bg-green-500", complete_task_on_enter: true },
];

/** @param {Workflow} template */
async function useTemplate(template) {
  const roles = observed(
    Object.fromEntries(template.roles.map(({ agent_name }) => [agent_name, state.profile])),
  );
  const form = observed({ name: template.name });
  const workflow = await openForm({
    title: template.name,
    action: "Create workflow",
    view: () => [
      textField({ label: "Name", value: form.name, onInput: (text) => (form.name = text) }),
      html`<p class="muted">Choose who plays each role. One profile may play several.</p>`,
      template.roles.map((role) =>
        roleField(role, roles[role.agent_name], (name) => (roles[role.agent_name] = name)),
      ),
    ],
    submit: () => api.post(`/workflow-templates/${template.id}`, { name: form.name, roles }),
  });
  if (workflow) await navigate(pathTo("board", workflow.id));
}

async function startBlank() {
  const workflow = await askText({
    title: "New workflow",
    label: "Name",
    action: "Create workflow",
    submit: (name) => api.post("/workflows", { name, steps: BLANK_STEPS }),
  });
  if (workflow) await navigate(pathTo("board", workflow.id, "edit"));
}

/** @param {HTMLInputElement} input */
async function importFile(input) {
  const [file] = input.files ?? [];
  input.value = "";
  if (!file) return;
  /** @type {{created: Workflow[], skipped: string[], unbound: WorkflowRole[], unsupported: Unsupported[], warnings: string[]}} */
  const report = await api.post("/workflows/import", file, { type: "application/yaml" });
  const { created, skipped, unbound } = report;
  const mapped = observed(/** @type {string[]} */ ([]));
  /** @type {(role: WorkflowRole, index: number) => View} */
  const role = (each, index) =>
    roleField(each, mapped[index], async (name) => {
      await mapRole(each, name);
      mapped[index] = name;
    });
  await openDialog({
    title: created.length
      ? `Imported ${plural(created.length, "workflow")}`
      : "Nothing was imported",
    view: (close) =>
      html`<div class="stack">
        ${created.map(({ name }) => notice({ kind: "success", text: name }))}
        ${skipped.map((name) => notice({ kind: "warning", text: `Skipped: a workflow is already called “${name}”.` }))}
        ${unbound.length ? html`<p class="muted">No single profile matches these roles. Their steps wait until you map them.</p>` : nothing}
        ${unbound.map(role)} ${caveats(report.unsupported, report.warnings)}
        <div class="dialog-actions">
          ${button({ label: created.length ? "Open the board" : "Close", kind: "primary", onClick: () => close() })}
        </div>
      </div>`,
  });
  if (created.length) await navigate(pathTo("board", created[0].id));
}

/** @type {(name: string, title: string, text: View, run: () => unknown) => View} */
const option = (name, title, text, run) =>
  html`<button class="card workflow-option" @click=${whileBusy(run)}>
    <span class="empty-icon">${icon(name)}</span>
    <span class="grow"><strong>${title}</strong>${text}</span>
    ${icon("chevron-right", "muted")}
  </button>`;

/** @param {string} text */
const said = (text) => html`<span class="muted">${text}</span>`;

/** @param {string} [back] */
export function galleryPage(back) {
  const templates = remote("/workflow-templates");
  /** @param {Workflow} template */
  const templateOption = (template) =>
    option(
      "workflow",
      template.name,
      [said(template.description), stepTrail(template)],
      () => void useTemplate(template),
    );
  const chooseFile = () => document.getElementById("workflow-file")?.click();
  const header = { title: back ? "New workflow" : "Board", back };
  // Or the second section would jump down.
  if (!templates.data && !templates.error) return page(header, loadingState());
  return page(header, [
    section(
      {
        title: "Start from a template",
        text: "A workflow passes each task from one profile’s agent to the next, and stops where you want a say.",
      },
      loaded(
        templates,
        (data) => html`<div class="stack tight">${data.templates.map(templateOption)}</div>`,
      ),
    ),
    section(
      { title: "Or bring your own" },
      html`<div class="stack tight">
        ${option("plus", "Start from scratch", said("Four plain steps to change as you like."), () => void startBlank())}
        ${option("upload", "Import a file", said("YAML or JSON, exported from Hatstand or kandev."), chooseFile)}
        ${option("git-branch", "Sync from git", said("Follow the workflow files that a team keeps in a repository."), () => navigate(pathTo("board", "sync")))}
        <input
          id="workflow-file"
          type="file"
          accept=".yaml,.yml,.json"
          hidden
          @change=${(/** @type {{target: HTMLInputElement}} */ { target }) => attempt(() => importFile(target))}
        />
      </div>`,
    ),
  ]);
}
