import { html, nothing } from "lit-html";
import { guard } from "lit-html/directives/guard.js";
import { keyed } from "lit-html/directives/keyed.js";
import { live } from "lit-html/directives/live.js";
import { api, ApiError, messageOf } from "../api.js";
import { fileSize } from "../format.js";
import { hueOf, profileChip } from "../profiles/marks.js";
import { isBlank } from "../profiles/snapshot.js";
import { pathUnder } from "../router.js";
import { state } from "../store.js";
import { button } from "../ui/button.js";
import { icon } from "../ui/icon.js";
import { notice } from "../ui/states.js";
import {
  containment,
  contextMeter,
  modelPicker,
  modeMenu,
  planToggle,
  workspacePicker,
} from "./controls.js";
import { setTyped } from "./drafts.js";
import { attach, detach } from "./sending.js";

/** @import { Draft } from "./drafts.js" */

/**
 * What the composer writes to: an open session, or the one that the first message will create.
 * @typedef {Required<SessionChoices> & {
 *   profile: Profile,
 *   session: Session | null,
 *   overrides: string[],
 *   draft: Draft,
 *   change: (choices: SessionChoices) => unknown,
 *   send: () => unknown,
 * }} Subject
 */

/** @type {(profile: Profile, field?: string | null) => View} */
const settingsLink = ({ name }, field) =>
  button({
    label: "Fix in settings",
    small: true,
    href: `${pathUnder(name, "settings")}?field=${encodeURIComponent(field ?? "")}`,
  });

/** @type {(setting: string) => View} */
const replaceButton = (setting) =>
  button({
    label: `Choose another ${setting}`,
    small: true,
    onClick: () =>
      /** @type {HTMLElement} */ (document.querySelector(`.setting.${setting}`)).click(),
  });

/** @param {Subject} subject */
function problem({ profile, draft, session }) {
  if (draft.failure) {
    const { error } = draft.failure;
    const [field] =
      error instanceof ApiError && error.code === "not_ready" ? Object.keys(error.fields) : [];
    const isOwn =
      field === "workspace" || (profile.ready && session && /^model|provider/.test(field ?? ""));
    const remedy = isOwn
      ? replaceButton(field === "workspace" ? field : "model")
      : field && settingsLink(profile, field);
    return notice({ kind: "danger", text: `Not sent. ${messageOf(error)}`, action: remedy });
  }
  if (profile.ready) return nothing;
  const action = isBlank(profile)
    ? button({ label: "Set up", small: true, href: pathUnder(profile.name, "setup") })
    : settingsLink(profile, profile.problem_field);
  return notice({
    kind: "warning",
    text: `${profile.name} is not ready. ${profile.problem}`,
    action,
  });
}

/** @param {Draft} draft */
const attachmentChips = (draft) =>
  draft.attachments.map(
    (attachment) =>
      html`<span class="file-chip">
        ${icon(attachment.file.type.startsWith("image/") ? "image" : "file")}
        <span class="truncate">${attachment.file.name}</span>
        <span class="meta">${fileSize(attachment.file.size)}</span>
        ${button({
          label: `Remove ${attachment.file.name}`,
          icon: "x",
          iconOnly: true,
          small: true,
          onClick: () => detach(draft, attachment),
        })}
      </span>`,
  );

/** @param {Draft} draft */
function attachButton(draft) {
  /** @param {{target: HTMLInputElement}} event */
  function onChosen({ target }) {
    attach(draft, target.files ?? []);
    target.value = "";
  }
  return html`${button({
      label: "Attach files",
      icon: "paperclip",
      iconOnly: true,
      small: true,
      onClick: (trigger) => trigger.parentElement?.querySelector("input")?.click(),
    })}<input type="file" multiple hidden @change=${onChosen} />`;
}

/**
 * Files dropped anywhere on `content` join the draft.
 * @type {(draft: Draft, content: View) => View}
 */
export function dropZone(draft, content) {
  /** @param {DragEvent & {currentTarget: HTMLElement}} event */
  function onDrag(event) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    event.currentTarget.toggleAttribute("data-dropping", event.type === "dragover");
    if (event.type === "drop") attach(draft, event.dataTransfer.files);
  }
  return html`<div class="drop-zone" @dragover=${onDrag} @dragleave=${onDrag} @drop=${onDrag}>
    ${content}
  </div>`;
}

export const focusComposer = () => document.getElementById("composer")?.focus();

function focusAtDesk() {
  if (state.phone) return;
  // Someone going down the list of sessions by keyboard keeps their place in it.
  queueMicrotask(() => document.querySelector(".session-row :focus-visible") || focusComposer());
}

/** @param {Subject} subject */
export function composer(subject) {
  const { draft, profile, session } = subject;
  const canSend = () => Boolean(draft.text.trim() || draft.attachments.length);
  const submit = () => canSend() && subject.send();
  const stop = () => api.post(`/sessions/${session?.id}/cancel`);

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    submit();
  }

  /** @param {{target: HTMLTextAreaElement}} event */
  const onInput = ({ target }) => setTyped(draft, target.value);

  /** @param {ClipboardEvent} event */
  function onPaste(event) {
    // Office programs put a picture of the copied text beside the text itself.
    const { files, types } = event.clipboardData ?? {};
    if (!files?.length || (types?.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    attach(draft, files);
  }

  const textarea = html`<textarea
    id="composer"
    data-testid="composer"
    rows="1"
    dir="auto"
    enterkeyhint="send"
    aria-label="Message"
    placeholder=${session?.run_id ? "Queue a follow-up" : `Message ${profile.name}`}
    .value=${live(draft.text)}
    ${guard([], focusAtDesk)}
    @input=${onInput}
    @keydown=${onKey}
    @paste=${onPaste}
  ></textarea>`;

  return html`<div class="composer tinted" .style=${hueOf(profile.name)}>
    ${problem(subject)}
    <div class="composer-box">
      ${draft.attachments.length ? html`<div class="file-chips">${attachmentChips(draft)}</div>` : nothing}
      ${keyed(draft, textarea)}
      <div class="composer-tools">
        ${attachButton(draft)} ${planToggle(subject)} ${modeMenu(subject)} ${containment(profile)}
        <span class="composer-send">
          ${contextMeter(session)}
          ${session?.run_id ? button({ label: "Stop", icon: "square", small: true, onClick: stop }) : nothing}
          ${
            session?.run_id && !canSend()
              ? nothing
              : button({
                  label: session?.run_id ? "Queue" : "Send",
                  icon: "arrow-up",
                  kind: "primary",
                  iconOnly: true,
                  disabled: !canSend(),
                  onClick: () => void submit(),
                })
          }
        </span>
      </div>
    </div>
    <div class="composer-settings">
      ${profileChip(profile.name)} ${modelPicker(subject)} ${workspacePicker(subject)}
    </div>
  </div>`;
}
