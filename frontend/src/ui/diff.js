import { html, nothing } from "lit-html";
import { guard } from "lit-html/directives/guard.js";
import { repeat } from "lit-html/directives/repeat.js";
import { plural } from "../format.js";
import { button } from "./button.js";
import { component } from "./component.js";
import { diffLines } from "./diff-lines.js";
import { icon } from "./icon.js";

const LINES_AT_ONCE = 200;
const AROUND_A_NOTE = 5;

/** @typedef {import("./diff-lines.js").DiffLine} DiffLine */
/**
 * @typedef {object} LineNotes
 * @property {(line: DiffLine) => View[]} below What stands under a line.
 * @property {(line: DiffLine) => void} [pick] Called when a line is clicked, to comment on it.
 */

/** @type {(line: DiffLine, pick?: LineNotes["pick"], isTabStop?: boolean) => View} */
function lineView(line, pick, isTabStop) {
  const { kind, text, number } = line;
  const role = kind === "added" ? "insertion" : kind === "removed" ? "deletion" : nothing;
  if (!(pick && number))
    return html`<div class="diff-line ${kind}" data-number=${number ?? nothing}>
      <span role=${role}>${text}</span>
    </div>`;
  // Selecting text to copy it also ends in a click.
  const onClick = (/** @type {MouseEvent} */ event) =>
    (!event.detail || getSelection()?.isCollapsed) && pick(line);
  const label = `Comment on ${kind === "removed" ? "removed " : ""}line ${number}`;
  return html`<div class="diff-line pickable ${kind}" data-number=${number} @click=${onClick}>
    <button type="button" class="diff-pick" aria-label=${label} tabindex=${isTabStop ? 0 : -1}>
      ${icon("plus")}
    </button>
    <span role=${role}>${text}</span>
  </div>`;
}

/**
 * Tab reaches a diff's first line, and the arrows the others.
 * @param {KeyboardEvent} event
 */
function moveFocus(event) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const diff = /** @type {HTMLElement} */ (event.currentTarget);
  const lines = /** @type {HTMLElement[]} */ ([...diff.querySelectorAll(".diff-pick")]);
  const index = lines.findIndex((each) => each === event.target);
  if (!step || index < 0) return;
  event.preventDefault();
  lines[index + step]?.focus();
}

/** A unified diff of one file or several: its start, and the lines around each note. */
export const diffView = component((refresh) => {
  /** @type {Set<number>} Lines stay once shown, so nothing jumps when a note goes. */
  const shown = new Set();
  let parsed = { diff: "", lines: /** @type {DiffLine[]} */ ([]) };
  /** @type {LineNotes | undefined} They are new on each draw, which must not draw each line again. */
  let latestNotes;
  const pick = (/** @type {DiffLine} */ line) => latestNotes?.pick?.(line);

  /** @type {(from: number, count: number) => void} */
  function show(from, count) {
    for (let at = from; at < from + count; at++) shown.add(at);
  }
  show(0, LINES_AT_ONCE);

  /** @type {(from: number, total: number) => View} */
  function gap(from, total) {
    let end = from;
    while (end < total && !shown.has(end)) end++;
    return button({
      label: `Show more (${plural(end - from, "line")} ${end < total ? "between" : "left"})`,
      kind: "ghost",
      onClick: () => (show(from, LINES_AT_ONCE), refresh()),
    });
  }

  /** @type {(diff: string, notes?: LineNotes) => View} */
  function view(diff, notes) {
    if (parsed.diff !== diff) parsed = { diff, lines: diffLines(diff) };
    const { lines } = parsed;
    const below = lines.map((line) => (line.number && notes?.below(line)) || []);
    below.forEach((each, at) => each.length && show(at - AROUND_A_NOTE, 2 * AROUND_A_NOTE + 1));
    const [first, canPick] = [lines.find(({ number }) => number), Boolean(notes?.pick)];
    latestNotes = notes;
    /** @param {number} at */
    const row = (at) =>
      shown.has(at)
        ? [
            guard([lines[at], canPick], () =>
              lineView(lines[at], canPick ? pick : undefined, lines[at] === first),
            ),
            below[at],
          ]
        : gap(at, lines.length);
    const rows = [...lines.keys()].filter((at) => shown.has(at) || shown.has(at - 1));
    return html`<div
      class="diff ${notes ? "takes-notes" : ""}"
      tabindex=${notes ? nothing : 0}
      role="group"
      aria-label="Changes"
      @keydown=${moveFocus}
    >
      ${repeat(rows, (at) => at, row)}
    </div>`;
  }

  return (/** @type {string} */ diff, /** @type {LineNotes | undefined} */ notes = undefined) =>
    html`${guard([diff, shown.size, notes], () => view(diff, notes))}`;
});

/**
 * Every line, for a person who is asked to approve them.
 * @type {(diff: string, prepare: (text: string) => string) => View}
 */
export const wholeDiff = (diff, prepare) =>
  html`<div class="diff" role="group" aria-label="Changes">
    ${guard([diff], () => diffLines(prepare(diff)).map((line) => lineView(line)))}
  </div>`;

/**
 * "+3 −1".
 * @param {string} diff
 */
export const diffStat = (diff) =>
  guard([diff], () => {
    const lines = diffLines(diff);
    const count = (/** @type {string} */ kind) => lines.filter((line) => line.kind === kind).length;
    return html`<span class="diff-stat">
      <span class="success-text">+${count("added")}</span>
      <span class="danger-text">−${count("removed")}</span>
    </span>`;
  });
