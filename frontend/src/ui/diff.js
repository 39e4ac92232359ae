import { html, nothing } from "lit-html";
import { guard } from "lit-html/directives/guard.js";
import { plural } from "../format.js";
import { local } from "../store.js";
import { loadStyles } from "../styles.js";
import { button } from "./button.js";
import { diffLines } from "./diff-lines.js";

await loadStyles("diff");

const LINES_AT_ONCE = 300;

/** @param {import("./diff-lines.js").DiffLine} line */
const lineView = ({ kind, text, number }) =>
  html`<div class="diff-line ${kind}" data-number=${number ?? nothing}>
    <span
      >${kind === "added" ? html`<ins>${text}</ins>` : kind === "removed" ? html`<del>${text}</del>` : text}</span
    >
  </div>`;

/** @param {string} diff */
function parsed(diff) {
  return local(`diff ${diff}`, () => {
    const lines = diffLines(diff);
    const count = (/** @type {string} */ kind) => lines.filter((line) => line.kind === kind).length;
    return { lines, added: count("added"), removed: count("removed"), shown: LINES_AT_ONCE };
  });
}

/**
 * A unified diff of one file or several.
 * @param {string} diff
 */
export function diffView(diff) {
  const view = parsed(diff);
  const { lines, shown } = view;
  const left = lines.length - shown;
  return html`<div class="diff" tabindex="0" role="group" aria-label="Changes">
    ${guard([lines, shown], () => lines.slice(0, shown).map(lineView))}
    ${
      left > 0
        ? button({
            label: `Show more (${plural(left, "line")} left)`,
            kind: "ghost",
            onClick: () => (view.shown += LINES_AT_ONCE),
          })
        : nothing
    }
  </div>`;
}

/**
 * "+3 −1".
 * @param {string} diff
 */
export function diffStat(diff) {
  const { added, removed } = parsed(diff);
  return html`<span class="diff-stat">
    <span class="success-text">+${added}</span> <span class="danger-text">−${removed}</span>
  </span>`;
}
