// The list of sessions. Rows are all one height, so only those near the view are in the document.

import { html, nothing } from "lit-html";
import { guard } from "lit-html/directives/guard.js";
import { keyed } from "lit-html/directives/keyed.js";
import { repeat } from "lit-html/directives/repeat.js";
import { scopeLabel } from "../clients/view.js";
import { may } from "../roles.js";
import { navigate, pathTo } from "../router.js";
import { local, state, update } from "../store.js";
import { button } from "../ui/button.js";
import { icon } from "../ui/icon.js";
import { deferred } from "../ui/lazy.js";
import { errorState, loadingState } from "../ui/states.js";
import { isFiltered, shownList } from "./lists.js";
import { groupedRows, groupLabel } from "./ordering.js";
import { actions, sessionRow } from "./row.js";
import { selectionIn } from "./selection.js";

const SPARE_ROWS = 12;
const SPARES_AFTER_MS = 80; // The first paint of a list does without them.
const SHORTEST_ROW = 32;

/** @import { Selection } from "./selection.js" */

const projects = deferred(() => import("./projects.js"));

/** @type {WeakMap<Session[], ReturnType<typeof groupedRows>>} */
const rowsByList = new WeakMap();

/** On a phone the start page has room for the list, and the sidebar is a tap away. */
export const homeShowsSessions = () =>
  state.phone && !state.route.section && !state.sidebarOpen && state.lists.all.sessions.length > 0;

function toggleScope() {
  const project = state.projects.find(({ id }) => id === state.filter.project)?.id ?? null;
  update({
    scope: state.scope === "all" ? "profile" : "all",
    filter: { ...state.filter, project },
  });
}

/** @param {HTMLElement} anchor */
const openFilters = async (anchor) => (await projects.load()).openFilters(anchor);

/** @param {Selection} selection */
const listBar = (selection) =>
  html`<div class="list-bar">
    <button
      class="button ghost small"
      data-testid="scope-toggle"
      title=${state.scope === "all" ? "Show only this profile's sessions" : `Show the sessions of ${scopeLabel("all").toLowerCase()}`}
      @click=${toggleScope}
    >
      ${scopeLabel(state.scope)}${icon("arrow-right-left")}
    </button>
    <span class="grow"></span>
    ${may("owner") ? button({ label: "Select sessions", icon: "list-checks", iconOnly: true, small: true, onClick: selection.start }) : nothing}
    ${button({ label: "Filter sessions", icon: "list-filter", iconOnly: true, small: true, onClick: openFilters })}
  </div>`;

/**
 * A tab's first date loads the locale's data, which would hold up the first paint.
 * @param {"Pinned" | number} group
 */
const groupHeading = (group) =>
  state.isPainted
    ? html`<h2 class="session-group">${groupLabel(group)}</h2>`
    : html`<div class="session-group"></div>`;

/** @type {(list: ReturnType<typeof shownList>, selection: Selection, name: string) => View} */
function scroller({ page, error, loadMore }, selection, name) {
  if (!page) return error ? errorState(error, loadMore) : loadingState();
  const rows = rowsByList.get(page.sessions) ?? groupedRows(page.sessions);
  rowsByList.set(page.sessions, rows);
  const view = local(`scroll ${name}`, () => {
    setTimeout(() => (view.spare = SPARE_ROWS), SPARES_AFTER_MS);
    return { top: 0, spare: 0 };
  });
  const screenful = Math.ceil(innerHeight / SHORTEST_ROW);
  const size = screenful + 2 * view.spare;
  const first = Math.max(0, Math.min(view.top - view.spare, rows.length - size));
  // Before any scrolling, only a list too short to scroll asks for more.
  const wanted = view.top ? first + 2 * size : screenful;
  if (page.next_cursor && !error && rows.length < wanted) queueMicrotask(loadMore);

  /** @param {{currentTarget: HTMLElement}} event */
  function onScroll({ currentTarget: box }) {
    const top = box.scrollTop / (box.scrollHeight / rows.length);
    view.top = Math.ceil(top / 4) * 4; // In steps, to draw less often.
  }

  /** @param {(typeof rows)[number]} row */
  const rowView = (row) =>
    typeof row === "object"
      ? guard([row, state.route, state.profiles, selection.active && {}], () =>
          sessionRow(row, selection),
        )
      : groupHeading(row);

  return html`<nav class="session-scroll" aria-label="Sessions" @scroll=${onScroll}>
      <div
        class="session-rows"
        .style=${`height: calc(${rows.length} * var(--row)); padding-top: calc(${first} * var(--row))`}
      >
        ${repeat(rows.slice(first, first + size), (row) => (typeof row === "object" ? row.id : row), rowView)}
      </div>
      ${
        rows.length
          ? nothing
          : html`<p class="list-empty">
              ${isFiltered() ? "No session matches these filters." : "Your sessions will be listed here."}
            </p>`
      }
    </nav>
    ${error ? errorState(error, loadMore) : nothing}`;
}

/**
 * By the list itself, since the open session's row may be scrolled out of the document.
 * @param {1 | -1} step
 */
export function openNeighbour(step) {
  const rows = groupedRows(shownList().page?.sessions ?? []);
  const sessions = rows.filter((row) => typeof row === "object");
  const next = sessions[sessions.findIndex(({ id }) => id === state.route.rest[0]) + step];
  if (!next) return;
  const box = document.querySelector(".session-scroll");
  if (box?.firstElementChild) {
    const height = box.firstElementChild.clientHeight / rows.length;
    const top = rows.indexOf(next) * height;
    box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + height - box.clientHeight));
  }
  return navigate(pathTo("s", next.id));
}

export function sessionList() {
  const list = shownList();
  const selection = selectionIn(list.page?.sessions ?? []);
  const name = JSON.stringify([state.profile, state.scope, state.filter, homeShowsSessions()]);
  return html`<div class="session-list">
    ${selection.active ? actions(({ selectionBar }) => selectionBar(selection)) : listBar(selection)}
    ${isFiltered() ? projects(({ activeFilters }) => activeFilters()) : nothing}
    ${keyed(name, scroller(list, selection, name))}
  </div>`;
}
