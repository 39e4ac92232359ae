// The composer's controls that depend on the agent: its modes, its limits and its context.

import { html, nothing } from "lit-html";
import { compactNumber } from "../format.js";
import { pathUnder } from "../router.js";
import { button } from "../ui/button.js";
import { openMenu } from "../ui/menu.js";
import { openPopover } from "../ui/overlay.js";

/** @import { Subject } from "./composer.js" */

/** @param {Subject} subject */
export const planToggle = ({ profile, plan_mode, change }) =>
  profile.agent.can_plan || plan_mode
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
  if (!profile.agent.modes.length) return nothing;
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
    onClick: (trigger) => openMenu(trigger, "Mode", items),
  });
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
  const { label, icon, text } = CONTAINMENTS[agent.containment];
  const field = agent.containment === "own_rules" ? "runtime" : "sandbox";
  const view = () =>
    html`<div class="popover-content stack tight">
      <p>${text}</p>
      <a href="${pathUnder(name, "settings")}?field=${field}">Open the settings</a>
    </div>`;
  return html`<span class="containment ${agent.containment}">
    ${button({
      label,
      icon,
      kind: "ghost",
      small: true,
      iconOnly: agent.containment === "sandbox",
      onClick: (trigger) => void openPopover(trigger, { title: label, view }),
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
