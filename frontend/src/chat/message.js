import { html, nothing } from "lit-html";
import { api, ApiError } from "../api.js";
import { randomId } from "../draft-storage.js";
import { forgetDraft, localDraft } from "../drafts.js";
import { dateTime } from "../format.js";
import { may } from "../roles.js";
import { profileNamed, redraw, state } from "../store.js";
import { button, whileBusy } from "../ui/button.js";
import { copyButton } from "../ui/copy.js";
import { checkbox, textField } from "../ui/fields.js";
import { badge } from "../ui/states.js";
import { hasChangesSince, turnChanges, undoing } from "../undo/checkpoints.js";
import { continueButton, ending } from "./endings.js";
import { textOf } from "./message-list.js";
import { partView } from "./parts.js";
import { putBack } from "./sending.js";

/**
 * @typedef {object} Context
 * @property {import("./transcript.js").Transcript} transcript
 * @property {() => unknown} toEnd
 * @property {boolean} canBranch False while the agent is answering, or once the session has ended.
 * @property {boolean} endsAnswer No more of this answer, by this model, follows.
 * @property {boolean} found A search led to it.
 */

/** @type {(label: string, icon: string, onClick: (trigger: HTMLElement) => unknown, disabled?: boolean) => View} */
const action = (label, icon, onClick, disabled) =>
  button({ label, icon, onClick, disabled, iconOnly: true, small: true });

/** @type {(message: Message, context: Context) => Promise<void>} */
async function regenerate({ id }, { transcript, toEnd }) {
  transcript.anchor = null;
  try {
    await api.post(`${transcript.path}/retry`, { message_id: id });
    await toEnd();
  } catch (error) {
    const wasDeclined = error instanceof ApiError && error.code === "unconfirmed";
    if (!wasDeclined) throw error;
  }
}

/** @type {(message: Message, context: Context) => View} */
function branchSwitcher({ id, branches }, { transcript, canBranch }) {
  if (branches.length < 2) return nothing;
  const index = branches.indexOf(id);
  /** @type {(label: string, icon: string, target?: number) => View} */
  const step = (label, icon, target) =>
    action(label, icon, () => target && transcript.showBranch(target), !target || !canBranch);
  return html`<span class="branches">
    ${step("Previous version", "chevron-left", branches[index - 1])} ${index + 1} /
    ${branches.length} ${step("Next version", "chevron-right", branches[index + 1])}
  </span>`;
}

/** @type {(context: Context, id: number | null) => void} */
function setEditing({ transcript }, id) {
  transcript.editing = id;
  redraw();
  const field = id ? ".message-editor textarea" : "#composer";
  queueMicrotask(() => /** @type {HTMLElement | null} */ (document.querySelector(field))?.focus());
  // A frame later, since the list first makes up for the message's new height.
  const reveal = () =>
    document.querySelector(".message-editor")?.scrollIntoView({ block: "nearest" });
  requestAnimationFrame(() => requestAnimationFrame(reveal));
}

/** @type {(message: Message, context: Context) => View} */
function editor(message, context) {
  const isQueued = message.status === "queued";
  const form = localDraft(
    `edit ${message.session_id} ${message.id}`,
    { text: textOf(message), clientId: "", undo: false },
    { profile: context.transcript.session?.profile },
  );

  const canUndo =
    !isQueued && may("owner") && hasChangesSince(context.transcript, message.created_at);

  function close() {
    forgetDraft(form);
    setEditing(context, null);
  }

  async function save() {
    await api.patch(`/runs/${message.run_id}`, { text: form.text });
    close();
  }

  async function sendAgain() {
    if (canUndo && form.undo) {
      const { takeBack } = await undoing.load();
      if (!(await takeBack(message.session_id, { message_id: message.id }))) return;
    }
    context.transcript.anchor = null;
    await api.post(`${context.transcript.path}/messages`, {
      text: form.text,
      edit: message.id,
      client_id: (form.clientId ||= randomId()),
      attachments: message.parts.flatMap((part) => (part.type === "file" ? part.id : [])),
    });
    close();
    await context.toEnd();
  }

  /** @param {KeyboardEvent & {currentTarget: HTMLFormElement}} event */
  function onKey(event) {
    if (event.key === "Escape") setEditing(context, null);
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
      event.currentTarget.requestSubmit();
  }

  return html`<form
    class="message-editor stack tight"
    @submit=${whileBusy(isQueued ? save : sendAgain)}
    @keydown=${onKey}
  >
    ${textField({
      label: "Edit your message",
      hint: isQueued
        ? "If its turn comes before you save, it is sent as it was."
        : `This starts a new branch. The current one is kept${canUndo ? "" : ", and so is what its tools did"}.`,
      rows: 3,
      value: form.text,
      onInput: (text) => Object.assign(form, { text, clientId: "" }),
    })}
    ${
      canUndo
        ? checkbox({
            label: "Undo the file changes from here on",
            hint: "Only files are taken back. Whatever else the tools did stays.",
            checked: form.undo,
            onChange: (undo) => (form.undo = undo),
          })
        : nothing
    }
    <div class="dialog-actions">
      ${button({ label: "Cancel", onClick: close })}
      ${button({ label: isQueued ? "Save" : "Send again", kind: "primary", submit: true })}
    </div>
  </form>`;
}

/** @type {(message: Message, context: Context) => View} */
function queuedFooter(message, context) {
  const { session } = context.transcript;
  const path = `/runs/${message.run_id}`;
  const canSteer =
    session?.run_id && profileNamed(session.profile ?? state.profile)?.agent.can_steer;
  async function withdraw() {
    await api.delete(path);
    if (session) await putBack(session, message);
  }
  return html`${badge(message.next_step ? "At the next step" : "Queued", { icon: "clock" })}
  ${canSteer && !message.next_step ? action("Send at the next step", "zap", () => api.patch(path, { deliver: "next_step" })) : nothing}
  ${action("Edit queued message", "pencil", () => setEditing(context, message.id))}
  ${action("Withdraw", "x", withdraw)}`;
}

/** @param {Message} message */
const author = ({ author: name }) =>
  name && name !== state.caller?.name
    ? html`<span class="meta truncate" data-testid="author">${name}</span>`
    : nothing;

/** @type {(message: Message, context: Context) => View} */
function userFooter(message, context) {
  const mayChange = may("owner") || (may("work") && message.author === state.caller?.name);
  if (message.status === "queued")
    return [
      author(message),
      mayChange ? queuedFooter(message, context) : badge("Queued", { icon: "clock" }),
    ];
  return html`${author(message)}<span class="message-actions">
      ${copyButton(() => textOf(message), "Copy message")}
      ${context.canBranch ? action("Edit message", "pencil", () => setEditing(context, message.id)) : nothing}
    </span>
    ${branchSwitcher(message, context)}`;
}

/** @type {(message: Message, context: Context) => View} */
function answerFooter(message, context) {
  const isDone = message.status !== "streaming";
  const actions = html`<span class="message-actions">
    ${copyButton(() => textOf(message), "Copy answer")}
    ${context.canBranch ? action("Regenerate", "refresh-cw", () => regenerate(message, context)) : nothing}
  </span>`;
  return html`${branchSwitcher(message, context)}
    ${message.status === "cancelled" ? [badge("Stopped", { icon: "circle-stop" }), continueButton(message, context)] : nothing}
    <span class="message-model truncate" title=${dateTime(message.created_at)}
      >${message.model}</span
    >
    ${isDone ? actions : nothing}`;
}

/** @type {(message: Message, context: Context) => boolean} */
const endsRun = ({ id, role, run_id, status }, { transcript: { messages } }) =>
  role === "assistant" &&
  status !== "streaming" &&
  messages?.findLast((each) => each.role === role && each.run_id === run_id)?.id === id;

/** @type {(message: Message, context: Context) => View} */
function content(message, context) {
  if (context.transcript.editing === message.id) return editor(message, context);
  const { role, branches } = message;
  const hasFooter =
    role === "user" || (role === "assistant" && context.endsAnswer) || branches.length > 1;
  return html`${message.parts.map((part) => partView(part, message))} ${ending(message, context)}
  ${endsRun(message, context) ? turnChanges(context.transcript, message) : nothing}
  ${
    hasFooter
      ? html`<div class="message-footer">
          ${(role === "user" ? userFooter : answerFooter)(message, context)}
        </div>`
      : nothing
  }`;
}

/** @type {(message: Message, context: Context) => View} */
export const messageView = (message, context) =>
  html`<div
    class="message ${message.role} ${context.found ? "found" : ""}"
    data-testid="message"
    data-role=${message.role}
    data-status=${message.status}
    data-id=${message.id}
    aria-busy=${message.status === "streaming"}
  >
    ${content(message, context)}
  </div>`;
