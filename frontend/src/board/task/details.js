// A task's step, facts and description, and what it asks of a person.

import { html, nothing } from "lit-html";
import { api } from "../../api.js";
import { draft } from "../../drafts.js";
import { baseName, dateTime } from "../../format.js";
import { markdown } from "../../markdown/markdown.js";
import { profileChip } from "../../profiles/marks.js";
import { may } from "../../roles.js";
import { pathTo } from "../../router.js";
import { state } from "../../store.js";
import { button } from "../../ui/button.js";
import { askText, openForm } from "../../ui/dialog.js";
import { textField } from "../../ui/fields.js";
import { icon } from "../../ui/icon.js";
import { openPicker, pickerTrigger } from "../../ui/picker.js";
import { notice } from "../../ui/states.js";
import { onForge } from "../forge/branch.js";
import { outsideLink } from "../forge/marks.js";
import { spending, stepMark, taskState } from "../marks.js";
import { movesTo, pinnedProfile, shortName } from "../steps.js";
import { waitingNotice } from "../subtasks/section.js";
import { awaitsApproval, decide, post } from "../task-actions.js";

/** @import { Subject } from "./page.js" */

/** @param {Task} task */
export function editTask({ id, title, description, base_branch }) {
  const before = { title, description, base_branch };
  const form = draft(`edit task ${id}`, before, { profile: null });
  // Only these are sent, so that what another tab has changed meanwhile stays.
  const edited = () =>
    Object.entries(form).filter(([name, value]) => value !== Reflect.get(before, name));
  openForm({
    title: "Edit task",
    action: "Save",
    wide: true,
    draft: form,
    valid: () => Boolean(form.title.trim()),
    view: () => [
      textField({ label: "Title", value: form.title, onInput: (text) => (form.title = text) }),
      textField({
        label: "Description",
        rows: 10,
        value: form.description,
        onInput: (text) => (form.description = text),
      }),
      base_branch &&
        textField({
          label: "Base branch",
          hint: "What its changes are compared with, and merged into.",
          mono: true,
          required: true,
          value: form.base_branch,
          onInput: (text) => (form.base_branch = text.trim()),
        }),
    ],
    submit: () => api.patch(`/tasks/${id}`, Object.fromEntries(edited())),
  });
}

/** @param {Subject} subject */
const stepPicker = ({ task, workflow, step }) =>
  pickerTrigger({
    label: "Step",
    testid: "task-step",
    disabled: Boolean(task.archived_at) || !may("owner"),
    content: html`${stepMark(workflow, step)}<span class="truncate">${step.name}</span>`,
    onClick: (anchor) =>
      openPicker(anchor, "Move to", () => ({
        label: "Search steps",
        items: workflow.steps.map((each) => ({
          label: each.name,
          value: each.id,
          lead: stepMark(workflow, each),
          selected: each === step,
          disabled: !each.allow_manual_move,
        })),
        onPick: (step_id) => post(task, "move", { step_id, from_step_id: step.id }),
      })),
  });

/** @type {(label: string, value: View, title?: string | null) => View} */
const fact = (label, value, title) =>
  value && value !== nothing
    ? html`<dt>${label}</dt>
        <dd class="truncate" title=${title ?? nothing}>${value}</dd>`
    : nothing;

/** @param {Subject} subject */
export function facts(subject) {
  const { task, workflow } = subject;
  const folder = task.repository ?? task.workspace;
  const owned = new Map([
    [task.id, "Its own"],
    [task.parent_id, "Its parent’s"],
  ]);
  const issue = onForge(task).data?.issue_url;
  return html`${stepPicker(subject)}
    <dl class="task-facts">
      ${fact("Status", taskState(task))} ${fact("Profile", profileChip(task.profile))}
      ${fact("Workflow", html`<a class="plain-link" href=${pathTo("board", workflow.id)}>${workflow.name}</a>`)}
      ${fact("Used", spending(task))}
      ${fact(task.repository ? "Repository" : "Folder", owned.get(baseName(folder)) ?? baseName(folder), folder)}
      ${fact("Folder", task.subfolder, task.subfolder)}
      ${fact("Branch", task.branch && html`<code>${task.branch}</code>`, task.branch)}
      ${fact("Issue", issue && outsideLink(issue, `#${baseName(issue)}`), issue)}
      ${fact("Created", dateTime(task.created_at))}
    </dl>`;
}

/** @param {Task} task */
export const description = (task) =>
  html`<section class="stack tight task-description">
    <div class="row">
      <h2 class="grow">Description</h2>
      ${may("owner") ? button({ label: "Edit task", icon: "pencil", iconOnly: true, onClick: () => editTask(task) }) : nothing}
    </div>
    ${task.description.trim() ? markdown(task.description) : html`<p class="muted">None. Agents get the title.</p>`}
  </section>`;

/**
 * A plan or a review, say: what a person at a gate is asked to approve.
 * @param {Task} task
 */
export const pendingNotes = ({ note, person_note, completed }) =>
  Object.entries({
    "Your note, for the next turn": person_note,
    "Note for the next step": note,
  }).map(([title, text]) =>
    text && !completed
      ? html`<section class="task-description">
          <h2>${title}</h2>
          <div class="task-note">${markdown(text)}</div>
        </section>`
      : nothing,
  );

/**
 * Whether it is held in front of its first step, as a task from an issue is.
 * @param {Subject} subject
 */
export const waitsToStart = ({ task, sessions }) =>
  task.hold?.kind === "gate" && task.hold.step_id === task.step_id && !sessions.length;

/** @param {Subject} subject */
function approvalActions({ task, workflow, step }) {
  const next = workflow.steps[workflow.steps.indexOf(step) + 1];
  const destination = workflow.steps.find(({ id }) => id === task.hold?.step_id) ?? next;
  const decline = () =>
    void askText({
      title: `Keep it in ${step.name}`,
      label: "Note for the next agent (optional)",
      action: "Keep it here",
      optional: true,
      about: task.id,
      submit: (reason) => decide(task, "deny", reason),
    });
  return [
    button({ label: "Keep it here", small: true, onClick: decline }),
    button({
      label:
        destination && destination !== step ? `Approve → ${shortName(destination)}` : "Approve",
      kind: "primary",
      small: true,
      onClick: () => decide(task, "allow"),
    }),
  ];
}

/**
 * The message box names the open session's profile, so say when a message goes elsewhere.
 * @param {Subject} subject
 */
export function detourNote({ task, workflow, step, shown }) {
  const destination =
    shown?.primary && !task.archived_at && movesTo(workflow, step, "on_turn_start");
  if (!destination) return nothing;
  const profile = pinnedProfile(workflow, destination);
  return html`<p class="task-detour meta">
    ${icon("corner-left-up")} A message moves this task to ${shortName(destination)}
    ${profile && profile !== shown.profile ? html`and goes to ${profileChip(profile)}` : nothing}
  </p>`;
}

/** @param {Subject} subject */
export function holdNotice(subject) {
  const { task, workflow, step } = subject;
  if (task.archived_at)
    return notice({
      icon: "archive",
      text: "This task is archived.",
      action: may("owner")
        ? button({ label: "Restore", small: true, onClick: () => post(task, "restore") })
        : nothing,
    });
  if (task.waits_for.length) return waitingNotice(task);
  if (!task.hold)
    return task.queued
      ? notice({
          icon: "clock",
          text: `Queued: “${step.name}” is at its limit of ${step.wip_limit}. Messages wait too.`,
        })
      : nothing;
  if (!may(task.hold.kind === "gate" ? "review" : "owner"))
    return notice({ icon: "clock", text: `Waiting for a decision. ${task.hold.message}` });
  const actions = awaitsApproval(task)
    ? approvalActions(subject)
    : task.hold.kind === "unbound"
      ? button({ label: "Map a profile", small: true, href: pathTo("board", workflow.id, "edit") })
      : button({
          label: "Retry",
          icon: "refresh-cw",
          small: true,
          onClick: () => post(task, "start"),
        });
  const isUnproven = task.hold.kind === "gate" && task.check === "failed";
  const text = isUnproven
    ? html`<strong>Its check failed.</strong> ${task.hold.message}`
    : task.hold.message;
  // A phone needs the room for the answer that is to be approved.
  if (state.phone && awaitsApproval(task))
    return html`<div class="task-gate" role="status">
      <p class="meta">${text}</p>
      <span class="row">${actions}</span>
    </div>`;
  return notice({
    kind: awaitsApproval(task) ? "warning" : "danger",
    icon: awaitsApproval(task) ? "flag" : undefined,
    text,
    action: html`<span class="row">${actions}</span>`,
  });
}
