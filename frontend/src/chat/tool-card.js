import { html, nothing } from "lit-html";
import { query } from "../api.js";
import { approvalPrompt } from "../inbox/approval.js";
import { markdown } from "../markdown/markdown.js";
import { remote } from "../remote.js";
import { diffStat, diffView } from "../ui/diff.js";
import { disclosure } from "../ui/disclosure.js";
import { icon } from "../ui/icon.js";
import { badge, loaded } from "../ui/states.js";
import { longText } from "./long-text.js";
import { terminal } from "../terminal/terminal.js";

const LONGEST_OPEN_DIFF = 6000;

/** @type {[RegExp, string][]} */
const ICONS = [
  [/shell|exec|bash|command|terminal|_job$/i, "terminal"],
  [/write|edit|patch/i, "file-pen"],
  [/search|grep|find/i, "search"],
  [/list/i, "folder"],
  [/read/i, "file-text"],
  [/subagent/i, "bot"],
  [/memory/i, "brain"],
  [/skill/i, "book-open"],
  [/fetch|web/i, "globe"],
];

const STATUSES = {
  pending: () => badge("Next", { icon: "clock" }),
  skipped: () => badge("Not run", { icon: "circle-stop" }),
  unknown: () => badge("Outcome unknown", { kind: "warning", icon: "triangle-alert" }),
  waiting: () => badge("Needs approval", { kind: "warning", icon: "hand" }),
  running: () => badge("Running", { kind: "info", icon: "loader-circle" }),
  completed: () => html`<span role="img" aria-label="Done">${icon("check", "success-text")}</span>`,
  failed: () => badge("Failed", { kind: "danger", icon: "circle-x" }),
  denied: () => badge("Denied", { kind: "warning", icon: "ban" }),
  cancelled: () => badge("Stopped", { icon: "circle-stop" }),
};

/** @type {(label: string, text: string) => View} */
const output = (label, text) =>
  html`<pre class="output" tabindex="0" role="group" aria-label=${label}>${longText(text)}</pre>`;

/** @type {(call: ToolCallPart, result?: ToolResultPart) => View} */
function details({ name, arguments: given, output: printed, status, reason, decided_by }, result) {
  if (result?.diff) return diffView(result.diff);
  if (name === "web_search" && result && !result.failed)
    return html`<div class="search-results">${markdown(result.text)}</div>`;
  const input =
    typeof given.command === "string" ? `$ ${given.command}` : JSON.stringify(given, null, 2);
  return [
    Object.keys(given).length ? output("Input", input) : nothing,
    result ? resultView(result) : nothing,
    !result && printed ? terminal("Output", printed, status === "running") : nothing,
    !result && reason ? output("Reason", reason) : nothing,
    decided_by
      ? html`<p class="meta">${status === "denied" ? "Denied" : "Allowed"} by ${decided_by}</p>`
      : nothing,
  ];
}

/** @param {ToolResultPart} result */
const resultView = ({ shown, text }) =>
  shown ? terminal("Result", shown) : output("Result", text || "(no output)");

/** @type {(call: ToolCallPart, sessionId: string) => View} */
function pendingApproval(call, session_id) {
  const inbox = remote(`/inbox${query({ session_id })}`, { on: ["inbox"] });
  return loaded(inbox, (/** @type {{items: InboxItem[]}} */ { items }) => {
    const item = items.find(({ id }) => id === call.approval_id);
    return item ? approvalPrompt(item) : nothing;
  });
}

/** @type {(call: ToolCallPart, message: Message) => View} */
export function toolCard(call, { parts, session_id }) {
  const result = parts
    .filter((part) => part.type === "tool_result")
    .find(({ call_id }) => call_id === call.id);
  const status = result?.failed && call.status === "completed" ? "failed" : call.status;
  const diff = result?.diff;
  const summary = html`${icon(ICONS.find(([names]) => names.test(call.name))?.[1] ?? "wrench", "muted")}
    <span class="tool-name truncate">${call.name}</span>
    <span class="grow truncate mono muted">${call.title === call.name ? "" : call.title}</span>
    ${diff ? diffStat(diff) : nothing} ${STATUSES[status]()}`;
  return html`<div class="tool-card ${status}" data-testid="tool-card">
    ${disclosure({
      summary,
      body: () => details(call, result),
      opens: diff ? diff.length < LONGEST_OPEN_DIFF : Boolean(!result && call.output),
    })}
    ${status === "waiting" ? pendingApproval(call, session_id) : nothing}
  </div>`;
}
