// The composer's controls: the model and workspace, and the agent's modes, limits and context.

import { html, nothing } from "lit-html";
import { baseName, compactNumber, folderName } from "../format.js";
import { may } from "../roles.js";
import { pathUnder } from "../router.js";
import { button, whileBusy } from "../ui/button.js";
import { hasLogo, icon, logo } from "../ui/icon.js";
import { deferred } from "../ui/lazy.js";

/** @import { Subject } from "./composer.js" */
/** @import { Setting } from "./setting-pickers.js" */

const pickers = deferred(() => import("./setting-pickers.js"));
const menus = deferred(() => import("../ui/menu.js"));
const overlays = deferred(() => import("../ui/overlay.js"));

/** @type {(subject: Subject, setting: Setting) => string} */
function sourceOf({ overrides, session }, setting) {
  if (setting === "workspace" && session?.task_id) return "from task";
  return overrides.includes(setting) ? "overridden" : "from profile";
}

/**
 * @param {Subject} subject
 * @param {Setting} setting
 * @param {{lead: View, value: View, disabled?: boolean}} options
 */
const trigger = (subject, setting, { lead, value, disabled }) =>
  html`<button
    type="button"
    class="setting ${setting} ${subject.overrides.includes(setting) ? "overridden" : ""}"
    data-testid="${setting}-picker"
    title=${subject[setting] ?? nothing}
    aria-description=${setting}
    aria-haspopup="dialog"
    ?disabled=${disabled}
    @click=${whileBusy(async (anchor) => (await pickers.load()).OPENERS[setting](anchor, subject))}
  >
    ${lead}
    <span class="setting-text">
      <span class="setting-value truncate"><bdi>${value}</bdi></span>
      <span class="setting-source">${sourceOf(subject, setting)}</span>
    </span>
  </button>`;

/** @param {Subject} subject */
export function modelPicker(subject) {
  const maker = subject.provider ?? subject.profile.logo;
  return trigger(subject, "model", {
    lead: hasLogo(maker) ? logo(maker) : icon("cpu"),
    value: subject.model ?? (subject.profile.ready ? "Agent's default" : "No model"),
    disabled: !may("owner"),
  });
}

/** @type {(path: string, task_id?: string | null) => View} */
function pathView(path, task_id) {
  const name = folderName({ workspace: path, task_id });
  if (name !== baseName(path)) return name;
  const nameStart = path.lastIndexOf(name);
  return [html`<span class="muted">${path.slice(0, nameStart)}</span>`, path.slice(nameStart)];
}

/** @param {Subject} subject */
export const workspacePicker = (subject) =>
  trigger(subject, "workspace", {
    lead: icon("folder"),
    value: subject.workspace ? pathView(subject.workspace, subject.session?.task_id) : "No folder",
    disabled: Boolean(subject.session?.task_id),
  });

/** @param {Subject} subject */
export const planToggle = ({ profile, session, plan_mode, change }) =>
  (profile.agent.can_plan || plan_mode) && (may("owner") || !session?.task_id)
    ? button({
        label: "Plan",
        icon: "list-todo",
        kind: "ghost",
        small: true,
        pressed: plan_mode,
        onClick: () => change({ plan_mode: !plan_mode }),
      })
    : nothing;

/** @param {Subject} subject */
export function modeMenu({ profile, mode, change }) {
  if (!profile.agent.modes.length || !may("owner")) return nothing;
  const modes = [{ id: null, name: "Agent's default" }, ...profile.agent.modes];
  const items = modes.map(({ id, name }) => ({
    label: name,
    checked: id === mode,
    run: () => change({ mode: id }),
  }));
  return button({
    label: profile.agent.modes.find(({ id }) => id === mode)?.name ?? "Mode",
    icon: "sliders-horizontal",
    kind: "ghost",
    small: true,
    onClick: async (anchor) => (await menus.load()).openMenu(anchor, "Mode", items),
  });
}

const EFFORTS = { none: "Off", low: "Low", medium: "Medium", high: "High", max: "Most" };

/** @param {Subject} subject */
export function effortMenu({ reasoning_effort, change }) {
  const choices = [[null, "As the profile says"], ...Object.entries(EFFORTS)];
  const items = choices.map(([id, label]) => ({
    label: String(label),
    checked: id === reasoning_effort,
    run: () => change({ reasoning_effort: id }),
  }));
  const chosen =
    reasoning_effort && (items.find(({ checked }) => checked)?.label ?? reasoning_effort);
  return html`<span class="effort">
    ${button({
      label: chosen || "Reasoning effort",
      icon: "brain",
      kind: "ghost",
      small: true,
      iconOnly: !chosen,
      onClick: async (anchor) => (await menus.load()).openMenu(anchor, "Reasoning effort", items),
    })}
  </span>`;
}

const CONTAINMENTS = {
  sandbox: {
    label: "Sandboxed",
    icon: "shield-check",
    text: "Commands run in a sandbox. They see this workspace, and neither your keys nor other profiles' folders.",
  },
  approval_only: {
    label: "No sandbox",
    icon: "shield-alert",
    text: "Commands run with your own rights and can read all that you can, so every one waits for your approval.",
  },
  own_rules: {
    label: "Own rules",
    icon: "shield-alert",
    text: "This agent runs outside Hatstand's sandbox and follows its own rules. You approve only what it chooses to ask about.",
  },
};

/** @param {Profile} profile */
export function containment({ name, agent }) {
  const { label, icon: picture, text } = CONTAINMENTS[agent.containment];
  const field = agent.containment === "own_rules" ? "runtime" : "sandbox";
  const view = () =>
    html`<div class="popover-content stack tight">
      <p>${text}</p>
      ${may("owner") ? html`<a href="${pathUnder(name, "settings")}?field=${field}">Open the settings</a>` : nothing}
    </div>`;
  return html`<span class="containment ${agent.containment}">
    ${button({
      label,
      icon: picture,
      kind: "ghost",
      small: true,
      iconOnly: agent.containment === "sandbox",
      onClick: async (anchor) =>
        void (await overlays.load()).openPopover(anchor, { title: label, view }),
    })}
  </span>`;
}

/** @param {Session | null} session */
export function contextMeter(session) {
  const { context_tokens: used, context_window: window } = session ?? {};
  if (!used) return nothing;
  if (!window)
    return html`<span class="context-meter" title="Context in use"
      >${compactNumber(used)} tokens</span
    >`;
  const percent = Math.min(100, Math.round((100 * used) / window));
  const detail = `${compactNumber(used)} of ${compactNumber(window)} tokens`;
  return html`<span
    class="context-meter ${percent >= 80 ? "warning-text" : ""}"
    role="meter"
    aria-label="Context"
    aria-valuenow=${percent}
    aria-valuetext=${detail}
    title="Context: ${detail}. Older messages are summarised before it fills."
  >
    <span class="context-ring" .style=${`--used: ${percent}%`}></span>
    ${compactNumber(used)}<span class="context-window">/ ${compactNumber(window)}</span>
  </span>`;
}
