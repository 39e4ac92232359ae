// The profile editor: its tabs, its one Save, and the way from "not ready" to the field at fault.

import { html, nothing } from "lit-html";
import { ApiError } from "../api.js";
import { profileChip } from "../profiles/marks.js";
import { remote } from "../remote.js";
import { markUnsaved, navigate, pathTo } from "../router.js";
import { currentProfile, local, state } from "../store.js";
import { button, whileBusy } from "../ui/button.js";
import { icon } from "../ui/icon.js";
import { page, tabs } from "../ui/layout.js";
import { badge, loaded, notice } from "../ui/states.js";
import { toast } from "../ui/toast.js";
import { foldersTab } from "./folders.js";
import { forgeTab } from "./forge.js";
import { saveBar, saveSettings, settingsForm, submitByKey } from "./form.js";
import { generalTab } from "./general.js";
import { lifecycleSection } from "./lifecycle.js";
import { modelTab } from "./model.js";
import { notificationsTab } from "./notifications.js";
import { sandboxTab } from "./sandbox.js";
import { toolsTab } from "./tools.js";
import { placeOf } from "./values.js";
import { variablesTab } from "./variables.js";

const OVERTAKEN = "A setting that you are editing was changed elsewhere. Saving replaces that.";

/** @type {[string, string, (form: SettingsForm, overview: ProfileOverview) => View][]} */
const TABS = [
  ["model", "Model", modelTab],
  ["folders", "Folders", foldersTab],
  ["tools", "Tools", toolsTab],
  ["sandbox", "Sandbox", sandboxTab],
  ["forge", "Forge", forgeTab],
  ["notifications", "Notifications", notificationsTab],
  ["variables", "Variables", variablesTab],
  ["general", "General", generalTab],
];

/** @param {Route} route */
export function view(route) {
  const profile = currentProfile();
  const source = remote(`/profiles/${profile.name}/settings`, { on: ["profiles"] });
  const wanted = placeOf(route.query.get("field"));
  const [tab, , tabView] = TABS.find(([id]) => id === (route.rest[0] ?? wanted?.tab)) ?? TABS[0];
  const links = TABS.map(([id, label]) => ({
    label,
    href: pathTo("settings", id),
    current: id === tab,
  }));

  /** @param {ProfileOverview} overview */
  function editing(overview) {
    const form = settingsForm(tab, overview.settings, profile);
    if (wanted) local(`focus ${wanted.field}`, (ended) => focusWhenDrawn(wanted.field, ended));

    async function save() {
      if (!form.isDirty()) return;
      const isSaved = await form.submit(async (changes) => {
        await saveSettings(changes);
        await source.reload();
      });
      if (isSaved) toast("Saved");
    }

    const error = form.status.error ?? (form.isOvertaken() && OVERTAKEN);
    whenLeft(form, tab);
    return html`<form class="settings-form" @submit=${whileBusy(save)} @keydown=${submitByKey}>
      ${notices(profile, overview, tab)} ${tabView(form, overview)}
      ${form.isDirty() ? saveBar({ error, discard: form.discard }) : nothing}
    </form>`;
  }

  const isBroken = source.error instanceof ApiError && source.error.status === 409;
  // A file is often broken for a moment while it is edited by hand. What was typed here outlasts it.
  if (isBroken && source.data) settingsForm(tab, source.data.settings);
  return page(
    {
      title: "Settings",
      beside: state.phone ? nothing : profileChip(profile.name),
      actions: html`<span class="readiness">${readiness(profile)}</span>`,
      tabs: isBroken ? nothing : tabs("Settings", links),
    },
    isBroken
      ? [notice({ kind: "danger", text: source.error?.message }), lifecycleSection()]
      : loaded(source, editing),
  );
}

/**
 * Edits wait as a draft, with a reminder. A typed key cannot, so leaving then asks first.
 * @type {(form: ReturnType<typeof settingsForm>, tab: string) => void}
 */
function whenLeft(form, tab) {
  if (!form.isKept()) markUnsaved();
  const back = pathTo("settings", tab);
  const shown = local(`leaving ${tab}`, (ended) => {
    const latest = { forms: [form] }; // In a list, since assigning to a field would draw again.
    ended.addEventListener("abort", () => {
      const [left] = latest.forms;
      if (location.pathname === back || !left.isDirty()) return;
      if (!left.isKept()) return left.discard();
      const action = { label: "Go back", run: () => navigate(back) };
      toast("Your changes to the settings are not saved yet", { action });
    });
    return latest;
  });
  shown.forms[0] = form;
}

/** @param {Profile} profile */
const readiness = ({ ready, agent }) =>
  ready && !agent.sign_in
    ? badge("Ready", { kind: "success", icon: "check" })
    : badge(ready ? "Signed out" : "Not ready", { kind: "warning", icon: "triangle-alert" });

/** @type {(profile: Profile, overview: ProfileOverview, tab: string) => View} */
function notices({ problem, problem_field }, { warnings }, tab) {
  const place = placeOf(problem_field);
  const show = () =>
    place?.tab === tab
      ? focusField(place.field)
      : navigate(`${pathTo("settings")}?field=${encodeURIComponent(String(problem_field))}`);
  const action = place && button({ label: "Show me", small: true, onClick: show });
  const shown = [
    ...(problem ? [notice({ kind: "warning", text: problem, action })] : []),
    ...(warnings.length ? [notice({ text: warningList(warnings) })] : []),
  ];
  return shown.length ? html`<div class="stack tight">${shown}</div>` : nothing;
}

/**
 * They stand above every tab, so several are folded.
 * @param {string[]} warnings
 */
const warningList = (warnings) =>
  warnings.length === 1
    ? warnings[0]
    : html`<details class="fold settings-warnings">
        <summary>
          ${warnings.length} things to check in this profile${icon("chevron-right", "muted")}
        </summary>
        <ul>
          ${warnings.map((text) => html`<li>${text}</li>`)}
        </ul>
      </details>`;

/**
 * `field` may also name a group, as "budget" does, or a part of what one control sets.
 * @param {string} field
 */
function focusField(field) {
  const [name, group] = [field, field.split(".")[0]].map(CSS.escape);
  const found = [
    `[name="${name}"], [data-testid="field-${name}"]`,
    `[name^="${group}."]:checked`,
    `[name^="${group}."], #${group} button`,
  ].flatMap((selector) => [...document.querySelectorAll(selector)]);
  const control = /** @type {HTMLElement | undefined} */ (
    found.find((each) => each.checkVisibility())
  );
  control?.focus({ preventScroll: true });
  control?.scrollIntoView({ block: "center" });
  return Boolean(control);
}

/**
 * Some sections are drawn only once their own request is back.
 * @param {string} field
 * @param {AbortSignal} ended
 */
function focusWhenDrawn(field, ended) {
  const watcher = new MutationObserver(() => focusField(field) && watcher.disconnect());
  watcher.observe(document.body, { childList: true, subtree: true });
  ended.addEventListener("abort", () => watcher.disconnect());
  return {};
}
