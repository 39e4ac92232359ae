// The agent's to-do list: each version in the conversation, and the current one above the composer.

import { html, nothing } from "lit-html";
import { disclosure } from "../ui/disclosure.js";
import { icon } from "../ui/icon.js";

/** @typedef {PlanPart["entries"]} Entries */

const STATUSES = {
  pending: { name: "To do", picture: "circle" },
  in_progress: { name: "In progress", picture: "circle-dot" },
  completed: { name: "Done", picture: "circle-check" },
};

/** @param {Entries} entries */
const openIn = (entries) => entries.filter(({ status }) => status !== "completed");

/** @type {(entries: Entries, kind: string, detail?: string) => View} */
export const todoList = (entries, kind, detail) =>
  disclosure({
    kind,
    summary: html`${icon("list-todo")}
      <span class="todo-count"
        >To-do list · ${entries.length - openIn(entries).length} of ${entries.length} done</span
      >
      ${detail ? html`<span class="grow truncate muted">${detail}</span>` : nothing}`,
    body: () =>
      html`<ul class="todo-entries" tabindex="0" aria-label="To-do list">
        ${entries.map(
          ({ text, status }) =>
            html`<li class=${status}>
              <span role="img" aria-label=${STATUSES[status].name}
                >${icon(STATUSES[status].picture)}</span
              >
              <span class="grow">${text}</span>
            </li>`,
        )}
      </ul>`,
  });

/** @param {Session} session */
export function currentTodos({ todos, run_id }) {
  const open = openIn(todos ?? []);
  if (!todos?.length || !(open.length || run_id)) return nothing;
  const inHand = open.find(({ status }) => status === "in_progress") ?? open[0];
  return html`<div class="above-composer todos" data-testid="todos">
    ${todoList(todos, "", inHand?.text ?? "All done")}
  </div>`;
}
