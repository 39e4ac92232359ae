import { html, nothing } from "lit-html";
import { query } from "../../api.js";
import { dateTime, relativeTime } from "../../format.js";
import { icon } from "../../ui/icon.js";
import { paged } from "../../ui/paged.js";
import { loaded } from "../../ui/states.js";
import { ofTask } from "./following.js";

/** @typedef {Record<string, string>} Detail */

/** @type {Record<string, string>} */
const MOVERS = {
  person: "by you",
  approval: "on your approval",
  message: "by your message",
  turn: "as the turn ended",
  agent: "by the agent",
  feeder: "into a free slot",
};

/** @param {string} text */
const strong = (text) => html`<strong>${text}</strong>`;
/** @param {Detail} detail */
const queuedNote = ({ queued }) => (queued ? ", and queued" : "");

/** @type {Record<string, [string, (detail: Detail) => View]>} */
const KINDS = {
  created: ["circle-plus", (d) => html`Created in ${strong(d.step)}${queuedNote(d)}`],
  moved: [
    "arrow-right",
    (d) => html`Moved from ${d.source} to ${strong(d.step)} ${MOVERS[d.by]}${queuedNote(d)}`,
  ],
  admitted: ["log-in", (d) => html`Admitted to ${strong(d.step)}`],
  completed: ["circle-check", (d) => html`${strong(d.profile)} completed ${d.step}`],
  noted: ["message-square", (d) => html`${strong(d.profile)} left a note for the next agent`],
  launched: [
    "user-plus",
    (d) =>
      d.handoff_from
        ? html`Handed off from ${d.handoff_from} to ${strong(d.profile)}`
        : html`Added ${strong(d.profile)}`,
  ],
  promoted: ["star", (d) => html`Made ${strong(d.profile)} primary`],
  ended: ["circle-stop", (d) => html`Ended a session of ${strong(d.profile)}`],
  approved: ["check", (d) => html`You approved ${strong(d.step)}`],
  declined: ["x", (d) => html`You kept it in ${strong(d.step)}`],
  failure: ["circle-x", () => "Failed"],
  unbound: ["user", () => "Stopped at a step without a profile"],
  loop_cap: ["repeat", () => "Paused by the loop cap"],
  worktree: ["git-branch", (d) => html`Got a worktree on <code>${d.branch}</code>`],
  committed: ["git-commit-horizontal", (d) => html`Committed <code>${d.commit.slice(0, 8)}</code>`],
  merged: ["git-merge", (d) => html`Merged into <code>${d.branch}</code>`],
  cleaned: [
    "folder",
    (d) => html`Worktree removed${d.branch ? html`; <code>${d.branch}</code> was kept` : ""}`,
  ],
  archived: ["archive", (d) => (d.by === "age" ? "Archived after lying idle" : "Archived")],
  restored: ["archive-restore", () => "Restored"],
};

/** @param {{kind: string, detail: Detail, created_at: number}} entry */
function entryView({ kind, detail, created_at }) {
  const [name, sentence] = KINDS[kind];
  const notes = [detail.summary, detail.blockers && `Blockers: ${detail.blockers}`, detail.message];
  return html`<li>
    <span class="timeline-mark ${kind === "failure" ? "danger-text" : "muted"}">${icon(name)}</span>
    <div class="grow">
      <p>
        ${sentence(detail)}
        <span class="meta" title=${dateTime(created_at)}>· ${relativeTime(created_at)}</span>
      </p>
      ${notes.map((note) => (note ? html`<p class="timeline-note" dir="auto">${note}</p>` : nothing))}
    </div>
  </li>`;
}

/** @param {Task} task */
export function historyView({ id }) {
  const { first, rows, more } = paged(`history ${id}`, "entries", (cursor) =>
    ofTask(id, `/history${query({ cursor })}`),
  );
  return loaded(
    first,
    () =>
      html`<ol class="timeline">
          ${rows.map(entryView)}
        </ol>
        ${more}`,
  );
}
