// One task: its conversation, changes and history, beside its details and sessions.

import { html, nothing } from "lit-html";
import { ApiError, query } from "../../api.js";
import { conversation } from "../../chat/conversation.js";
import { clientOf } from "../../clients/view.js";
import { remote } from "../../remote.js";
import { may } from "../../roles.js";
import { navigate, pathTo } from "../../router.js";
import { state } from "../../store.js";
import { button } from "../../ui/button.js";
import { page, tabs } from "../../ui/layout.js";
import { menuButton } from "../../ui/menu.js";
import { emptyState, errorState, loadingState } from "../../ui/states.js";
import { dockItems } from "../../workbench/dock.js";
import { forClient } from "../for-client.js";
import { pullRequestView } from "../forge/pull-request.js";
import { commandsSection } from "../repository/commands.js";
import { autoStarts, isGate } from "../steps.js";
import { subtasksSection } from "../subtasks/section.js";
import { canSplit, openSplit } from "../subtasks/split.js";
import { awaitsApproval, moveItems, post, removalItems } from "../task-actions.js";
import { openAddAgent, showSession } from "./add-agent.js";
import { changesView } from "./changes.js";
import {
  description,
  detourNote,
  editTask,
  facts,
  holdNotice,
  pendingNotes,
  waitsToStart,
} from "./details.js";
import { ofTask } from "./following.js";
import { historyView } from "./history.js";
import { sessionList, sessionPicker } from "./sessions.js";

/** @import { MenuItems } from "../../ui/menu.js" */

/**
 * @typedef {object} Subject
 * @property {Task} task
 * @property {Workflow} workflow
 * @property {Step} step
 * @property {TaskSession[]} sessions
 * @property {TaskSession | undefined} shown
 */

/**
 * @param {string} taskId
 * @param {URLSearchParams} address
 */
export function taskPage(taskId, address) {
  const source = ofTask(taskId, "", { sessionsToo: true });
  const listing = ofTask(taskId, "/sessions", { sessionsToo: true });
  /** @type {Task | undefined} */
  const task = source.data;
  const flow = task && remote(`/workflows/${task.workflow_id}`, { on: ["workflows"] });
  /** @type {Workflow | undefined} */
  const workflow = flow?.data && forClient(flow.data, clientOf(task?.profile));
  const step = workflow?.steps.find(({ id }) => id === task?.step_id);
  const isGone = source.error instanceof ApiError && source.error.status === 404;
  if (isGone || !(task && workflow && step && listing.data)) {
    const failed = [source, listing, flow].filter((each) => each?.error);
    const retry = () => Promise.all(failed.map((each) => each?.reload()));
    const missing = emptyState({
      icon: "trash",
      text: "This task does not exist, or was deleted.",
      action: button({ label: "Open the board", href: pathTo("board") }),
    });
    return page(
      { title: task?.title ?? "Task", back: pathTo("board") },
      isGone ? missing : failed[0] ? errorState(failed[0].error, retry) : loadingState(),
    );
  }
  /** @type {TaskSession[]} */
  const sessions = listing.data.sessions;
  const shown =
    sessions.find(({ id }) => id === address.get("session")) ??
    sessions.find(({ primary }) => primary) ??
    sessions.at(-1);
  const subject = { task, workflow, step, sessions, shown };
  return page(
    {
      title: task.title,
      back: pathTo("board", workflow.id),
      beside: html`<span class="muted">#${task.number}</span>`,
      actions: actions(subject),
      width: "full",
    },
    html`<div class="task">
      <div class="task-main">${main(subject, address)}</div>
      ${state.phone ? nothing : aside(subject)}
    </div>`,
  );
}

/** @type {(items: MenuItems) => MenuItems} */
const group = (items) => (items.length ? ["divider", ...items] : []);

/** @type {(task: Task, session: TaskSession) => MenuItems} */
const folderItems = (task, session) => [
  {
    label: "Browse and edit files",
    icon: "folder-open",
    run: async () => (await import("../../files/panel.js")).openFiles(session.id),
  },
  ...dockItems(session, () => showSession(task, session)),
];

/** @param {Subject} subject */
function actions(subject) {
  if (!may("owner")) return nothing;
  const { task, workflow, step, shown } = subject;
  const isActive = !task.archived_at;
  /** @param {Step} to */
  const move = (to) => post(task, "move", { step_id: to.id, from_step_id: step.id });
  return [
    isActive && !state.phone
      ? button({ label: "Add Agent", icon: "user-plus", onClick: () => void openAddAgent(subject) })
      : nothing,
    menuButton("Task actions", () => [
      { label: "Edit task", icon: "pencil", run: () => editTask(task) },
      isActive &&
        state.phone && {
          label: "Add Agent",
          icon: "user-plus",
          run: () => void openAddAgent(subject),
        },
      isActive &&
        autoStarts(step) && {
          label: `Run ${step.name} again`,
          icon: "play",
          run: () => post(task, "start"),
        },
      canSplit(task) && {
        label: "Split into subtasks",
        icon: "list-todo",
        run: () => openSplit(task),
      },
      ...group(isActive && shown ? folderItems(task, shown) : []),
      ...group(isActive && state.phone ? moveItems(workflow, task, move) : []),
      "divider",
      ...removalItems(task, () => navigate(pathTo("board", workflow.id), { replace: true })),
    ]),
  ];
}

/** @type {(subject: Subject, address: URLSearchParams) => View} */
function main(subject, address) {
  const { task } = subject;
  /** @type {Record<string, [label: string, view: () => View]>} */
  const panels = {
    changes: ["Changes", () => changesView(task)],
    ...(task.pull_request && {
      pull: [state.phone ? "PR" : "Pull request", () => pullRequestView(task)],
    }),
    history: ["History", () => historyView(task)],
    ...(state.phone && { details: ["Details", () => sideSections(subject)] }),
  };
  const current = Object.keys(panels).find((name) => name === address.get("tab"));
  /** @type {(label: string, name?: string) => {label: string, href: string, current: boolean}} */
  const link = (label, name) => ({
    label,
    href: pathTo("board", "task", task.id) + query({ session: address.get("session"), tab: name }),
    current: name === current,
  });
  // An open session shows its own failed turn, with a Retry of its own.
  const isRepeated =
    !current &&
    !task.archived_at &&
    task.hold?.run_id &&
    subject.shown?.primary &&
    task.state === "waiting_for_input";
  const isAtGate = (awaitsApproval(task) && subject.shown?.primary) || waitsToStart(subject);
  // Merging the pull request is the way on, so a gate's Approve would only compete with it.
  const isBypassed = current === "pull" && task.hold?.kind === "gate";
  const notices = html`<div class="board-notices">
    ${isRepeated || isBypassed ? nothing : holdNotice(subject)}
  </div>`;
  const links = Object.entries(panels).map(([name, [label]]) => link(label, name));
  const bar = tabs("Task", [link("Conversation"), ...links]);
  if (!current) {
    const picker = state.phone && !isAtGate ? sessionPicker(subject) : nothing;
    return [bar, notices, picker, detourNote(subject), talk(subject)];
  }
  // On a phone a notice scrolls away, since a diff needs the room.
  const [label, view] = panels[current];
  return state.phone ? [bar, panel(label, view(), notices)] : [bar, notices, panel(label, view())];
}

/** @type {(label: string, body: View, above?: View) => View} */
const panel = (label, body, above) =>
  html`<div class="page-scroll" tabindex="0" role="region" aria-label=${label}>
    ${above}
    <div class="task-panel stack">${body}</div>
  </div>`;

/** @param {Subject} subject */
function talk(subject) {
  const { task, step, shown } = subject;
  if (waitsToStart(subject)) return panel("Description", description(task));
  if (shown)
    return conversation(shown.id, { onRedirect: (id) => showSession(task, { id, primary: true }) });
  const canStart = may("owner") && !(task.archived_at || task.queued || task.hold);
  return emptyState({
    icon: "bot",
    title: "No agent has started",
    text: isGate(step)
      ? `Tasks rest in “${step.name}”.${may("owner") ? " Move this one on, or add an agent to work on it here." : ""}`
      : `Its conversation shows here once “${step.name}” starts.`,
    action: canStart
      ? button({
          label: "Start an agent",
          icon: "play",
          kind: "primary",
          onClick: () => void openAddAgent(subject),
        })
      : undefined,
  });
}

/** @param {Subject} subject */
const sessionSection = (subject) =>
  subject.sessions.length
    ? html`<section class="stack tight">
        <h2>Sessions</h2>
        ${sessionList(subject)}
      </section>`
    : nothing;

/** @param {Subject} subject */
const aside = (subject) =>
  html`<aside class="task-aside stack" aria-label="Details">${sideSections(subject)}</aside>`;

/**
 * Beside the conversation, or under Details on a phone. A section with nothing to say is left out.
 * @param {Subject} subject
 */
const sideSections = (subject) => [
  facts(subject),
  commandsSection(subject),
  sessionSection(subject),
  pendingNotes(subject.task),
  subtasksSection(subject),
  waitsToStart(subject) ? nothing : description(subject.task),
];
