// A workflow's steps as columns of live cards.

import { html, nothing } from "lit-html";
import { guard } from "lit-html/directives/guard.js";
import { repeat } from "lit-html/directives/repeat.js";
import { hiddenCount } from "../clients/hidden-count.js";
import { shownClient, wideScope } from "../clients/view.js";
import { plural } from "../format.js";
import { remote } from "../remote.js";
import { may } from "../roles.js";
import { navigate, pathTo } from "../router.js";
import { profileNamed, state } from "../store.js";
import { button } from "../ui/button.js";
import { icon } from "../ui/icon.js";
import { page } from "../ui/layout.js";
import { lazy } from "../ui/lazy.js";
import { menuButton } from "../ui/menu.js";
import { openPicker, optionButton } from "../ui/picker.js";
import { badge, errorState, loadingState, notice } from "../ui/states.js";
import { attempt } from "../ui/toast.js";
import { cardView, keepCardFocus } from "./card.js";
import { findCard } from "./columns.js";
import { watchForDrag } from "./drag.js";
import { columnEnd, drawAtLeast, drawnCount } from "./drawn.js";
import { liveBoard } from "./live-board.js";
import { namedProfile, stepMark } from "./marks.js";
import { completes, isGate, pinnedProfile, startStep } from "./steps.js";

/** @import { LiveBoard } from "./live-board.js" */

export const newTaskDialog = lazy(() => import("./new-task.js"));

/** @param {Workflow} workflow */
const openNewTask = (workflow) =>
  attempt(async () => (await newTaskDialog.load()).openNewTask(workflow));

export const workflowList = () =>
  remote(`/workflows?limit=500&scope=${wideScope()}`, { on: ["workflows"] });

/** @param {string} workflowId */
export function boardPage(workflowId) {
  keepCardFocus();
  const board = liveBoard(workflowId);
  const workflow = board.data;
  const switcher = button({
    label: "Switch workflow",
    icon: "chevrons-up-down",
    iconOnly: true,
    onClick: (anchor) => chooseWorkflow(anchor, workflowId),
  });
  return page(
    {
      title: workflow?.name ?? "Board",
      width: "full",
      beside: [
        switcher,
        workflow?.source_id && !state.phone ? badge("Synced", { icon: "git-branch" }) : nothing,
      ],
      actions: workflow && actions(workflow),
    },
    html`<div class="board-notices">
        ${board.error ? errorState(board.error, board.reload) : nothing}
        ${workflow ? profilesNotice(workflow) : nothing}
      </div>
      ${workflow ? columns(board, workflow) : board.error ? nothing : loadingState()}`,
  );
}

export function hiddenWorkflows() {
  const others = workflowList().data?.others ?? 0;
  return hiddenCount(others, `${plural(others, "workflow")} that only others use.`);
}

/** @param {LiveBoard} board */
function hiddenTasks({ counts, allCounts }) {
  const [shown, all] = [counts, allCounts].map((byStep) =>
    Object.values(byStep).reduce((sum, step) => sum + (step ? step.admitted + step.queued : 0), 0),
  );
  return hiddenCount(all - shown, `${plural(all - shown, "task")} outside ${shownClient()}.`);
}

/** @type {(anchor: HTMLElement, currentId: string) => void} */
const chooseWorkflow = (anchor, currentId) =>
  openPicker(anchor, "Workflows", () => ({
    label: "Search workflows",
    items: (workflowList().data?.workflows ?? []).map((/** @type {Workflow} */ { id, name }) => ({
      label: name,
      value: id,
      lead: icon("workflow"),
      selected: id === currentId,
    })),
    onPick: (id) => navigate(pathTo("board", id)),
    footer: [
      may("owner")
        ? optionButton({
            label: "New workflow",
            icon: "plus",
            run: () => navigate(pathTo("board", "new")),
          })
        : nothing,
      hiddenWorkflows(),
    ],
  }));

/** @param {Workflow} workflow */
function actions(workflow) {
  /** @type {(...segments: string[]) => () => unknown} */
  const go =
    (...segments) =>
    () =>
      navigate(pathTo("board", ...segments));
  const edit = { label: "Edit workflow", icon: "sliders-horizontal" };
  return [
    state.phone || !may("owner")
      ? nothing
      : button({ ...edit, kind: "ghost", href: pathTo("board", workflow.id, "edit") }),
    menuButton("Board actions", () => [
      state.phone && may("owner") && { ...edit, run: go(workflow.id, "edit") },
      { label: "Archived tasks", icon: "archive", run: go(workflow.id, "archive") },
      may("owner") && "divider",
      may("owner") && { label: "New or imported workflow", icon: "plus", run: go("new") },
      may("owner") && { label: "Sync from git", icon: "git-branch", run: go("sync") },
    ]),
    may("review")
      ? button({
          label: "New task",
          icon: "plus",
          kind: state.phone ? "ghost" : "primary",
          iconOnly: state.phone,
          onClick: () => void openNewTask(workflow),
        })
      : nothing,
  ];
}

/** @param {Workflow} workflow */
function profilesNotice(workflow) {
  const { id, steps } = workflow;
  const roles = [workflow, ...steps].map((part) => !part.profile && part.agent_profile?.agent_name);
  const unbound = [...new Set(roles.filter(Boolean))];
  const named = new Set([workflow, ...steps].flatMap(({ profile }) => profile ?? []));
  const gone = [...named].filter((name) => !profileNamed(name));
  if (!may("owner") || (!unbound.length && !gone.length)) return nothing;
  return notice({
    kind: "warning",
    text: unbound.length
      ? `No profile is mapped to ${unbound.join(", ")} yet.`
      : `This workflow names a profile that no longer exists: ${gone.join(", ")}.`,
    action: button({
      label: unbound.length ? "Map profiles" : "Choose another",
      small: true,
      href: pathTo("board", id, "edit"),
    }),
  });
}

/** @type {(board: LiveBoard, stepId: string) => number} */
const total = ({ counts }, stepId) =>
  (counts[stepId]?.admitted ?? 0) + (counts[stepId]?.queued ?? 0);

/** @type {(board: LiveBoard, workflow: Workflow) => View} */
function columns(board, workflow) {
  /** @param {PointerEvent} press */
  const onPress = (press) =>
    may("owner") &&
    watchForDrag(press, (taskId, { stepId, place }) => {
      const card = findCard(board.columns, ({ id }) => id === taskId);
      const step = board.data?.steps.find(({ id }) => id === stepId);
      if (card && step) attempt(() => board.move(card, step, place));
    });
  /** @param {Step} step */
  const jump = (step) =>
    html`<button
      class="button small ghost"
      @click=${() => document.getElementById(`step-${step.id}`)?.scrollIntoView({ inline: "start", block: "nearest" })}
    >
      ${stepMark(workflow, step)}<span class="truncate">${step.name}</span
      ><span class="meta">${total(board, step.id)}</span>
    </button>`;
  return html`${state.phone ? html`<nav class="board-jumps" aria-label="Steps">${workflow.steps.map(jump)}</nav>` : nothing}
    <div class="board" role="region" aria-label="Board" tabindex="0" @pointerdown=${onPress}>
      ${repeat(
        workflow.steps,
        ({ id }) => id,
        (step, index) => columnView(board, workflow, step, board.columns[index]),
      )}
    </div>
    ${hiddenTasks(board)}
    <p id="board-keys" hidden>Shift and an arrow key move this task. M opens its menu.</p>
    <p class="visually-hidden" role="status">${board.announcement}</p>`;
}

/** @type {(board: LiveBoard, workflow: Workflow, step: Step, column: BoardColumn) => View} */
function columnView(board, workflow, step, column) {
  const { admitted = 0, queued = 0 } = board.counts[step.id] ?? {};
  const isFull = step.wip_limit > 0 && (board.allCounts[step.id]?.admitted ?? 0) >= step.wip_limit;
  const drawn = drawnCount(board, column);
  const cards = () =>
    repeat(
      column.tasks.slice(0, drawn),
      ({ id }) => id,
      (card) => guard([card, state.profiles], () => cardView(board, card)),
    );
  return html`<section
    id="step-${step.id}"
    class="board-column"
    aria-label=${step.name}
    data-step=${step.id}
    ?data-closed=${!step.allow_manual_move}
  >
    <div class="board-column-head">
      ${stepMark(workflow, step)}
      <h2 class="truncate" title=${step.name}>${step.name}</h2>
      <span
        class="board-count ${isFull ? "warning-text" : "muted"}"
        title=${step.wip_limit ? `At most ${step.wip_limit} at a time` : nothing}
        >${admitted.toLocaleString()}${step.wip_limit ? ` / ${step.wip_limit}` : ""}${queued ? ` +${queued}` : ""}</span
      >
      <span class="board-column-owner">${owner(workflow, step)}</span>
    </div>
    <div class="board-cards" @pointerenter=${() => drawAtLeast(board, column, drawn)}>
      <ul>
        ${guard([column.tasks, drawn, state.profiles], cards)}
      </ul>
      ${columnEnd(board, column)}
      ${step === startStep(workflow) && !column.tasks.length && may("review") ? firstTask(workflow) : nothing}
    </div>
  </section>`;
}

/** @type {(workflow: Workflow, step: Step) => View} */
function owner(workflow, step) {
  if (step === startStep(workflow) && isGate(step) && may("review"))
    return button({
      label: `Add a task to ${step.name}`,
      icon: "plus",
      iconOnly: true,
      small: true,
      onClick: () => void openNewTask(workflow),
    });
  if (completes(workflow, step)) return nothing;
  if (
    workflow.steps.some(
      (other) => other.wip_limit && other.pull_from_step_position === step.position,
    ) &&
    isGate(step)
  )
    return badge("Feeder", { icon: "arrow-right" });
  if (isGate(step) && !step.profile)
    return badge(may("review") ? "You" : "A person", { icon: "user" });
  const profile = pinnedProfile(workflow, step);
  return profile
    ? html`<span class="row meta" title=${profile}>${namedProfile(profile)}</span>`
    : nothing;
}

/** @param {Workflow} workflow */
const firstTask = (workflow) =>
  html`<button class="board-first" @click=${() => openNewTask(workflow)}>
    ${icon("plus")} Tasks start here. Add one.
  </button>`;
